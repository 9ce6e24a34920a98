// Types for a plugin's main file. Copy this into your project, and write:
//
//   import type { Plugin } from "moltbot/plugin";
//   export default { tools: { … } } satisfies Plugin<MyConfig>;

declare module "moltbot/plugin" {
  /** Each call is a new program, so variables do not last. Files do: relative paths are in the state folder. */
  export interface Plugin<Config = object> {
    /** A model gets a string as it is, and anything else as JSON. A program gets the value. */
    tools?: Record<string, Handler<never, unknown, Config>>;
    hooks?: Hooks<Config>;
    channel?: Channel<Config>;
  }

  export type Handler<Input, Output, Config> = (
    input: Input,
    context: Context<Config>,
  ) => Output | Promise<Output>;

  export interface Context<Config> {
    /** `plugins.entries.<id>.config`, checked against `configSchema` and with its defaults. */
    config: Config;
    /** The agent's workspace. Only what `permissions.fs` names in it is open. */
    workspace: string;
    session: string | null;
    /** False in a guest's or a sub-agent's session, where the plugin has none of its permissions. */
    isOwner: boolean;
  }

  export interface Hooks<Config> {
    /** A note is added to the message, for the model. */
    message_received?: Handler<{ text: string }, { note?: string } | undefined, Config>;
    /** The model is told the reason for a block. Throwing blocks too. */
    before_tool_call?: Handler<{ tool: string; args: unknown }, { block?: string } | undefined, Config>;
    /** The text is Markdown. Throwing puts the reply on the list of failed messages. */
    message_sending?: Handler<
      { text: string; channel: string; chat: string },
      { text?: string; cancel?: boolean } | undefined,
      Config
    >;
    agent_end?: Handler<{ text?: string; tokens?: number; error?: string }, void, Config>;
  }

  export interface Channel<Config> {
    /** The cursor is saved once the messages are stored, and is null the first time. */
    poll: Handler<
      { cursor: string | null; account: string },
      { messages: Message[]; cursor?: string },
      Config
    >;
    send: Handler<Letter, Sent | undefined, Config>;
  }

  export interface Message {
    /** Unique in its chat. A message that is returned twice is answered once. */
    id: string;
    /** The service's lasting id, which alone decides the sender's rights. */
    sender: string;
    senderName?: string;
    /** Absent in a direct chat. */
    group?: string;
    mentionsUs?: boolean;
    text: string;
  }

  export interface Letter {
    to: { user: string } | { group: string };
    /** Plain text, within the manifest's `textLimit`. */
    text: string;
    /** The same in every attempt. */
    key: string;
    replyTo: string | null;
    account: string;
  }

  /** `retry` and `refused` say why nothing was sent. Only after `retry` is it tried again. */
  export interface Sent {
    id?: string;
    retry?: string;
    refused?: string;
  }
}
