// Messages in the form that transcripts store. The protocol's schema leaves them open, so they are typed here.

export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Record<string, unknown>;
}

export type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string }
  | { type: "image"; data: string; mimeType: string }
  | ToolCall;

export interface Message {
  role: "user" | "assistant" | "toolResult";
  content: Block[] | string;
  timestamp: number;
  stopReason?: string;
  errorMessage?: string;
  toolCallId?: string;
  isError?: boolean;
  details?: { changeset?: number };
  __openclaw: { id: string; runId?: string };
}

export const idOf = (message: Message) => message.__openclaw.id;

export const blocksOf = ({ content }: Pick<Message, "content">): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

export const textOf = (message: Pick<Message, "content">) =>
  blocksOf(message)
    .flatMap((block) => (block.type === "text" ? [block.text] : []))
    .join("\n");

export const thinkingOf = (message: Message) =>
  blocksOf(message)
    .flatMap((block) => (block.type === "thinking" ? [block.thinking] : []))
    .join("\n");

/** Each call's result. Models reuse ids from turn to turn, so a result belongs to the latest call with its id. */
export function resultsOf(messages: Message[]): Map<ToolCall, Message> {
  const calls = new Map<string | undefined, ToolCall>();
  const results = new Map<ToolCall, Message>();
  for (const message of messages) {
    for (const block of blocksOf(message)) if (block.type === "toolCall") calls.set(block.id, block);
    const call = calls.get(message.toolCallId);
    if (call) results.set(call, message);
  }
  return results;
}

/** What a run has streamed beyond its stored messages. The two differ in the white space between replies. */
export function beyond(streamed: string, stored: string[]): string {
  let left = stored.join("").replace(/\s/g, "").length;
  let at = 0;
  for (; left > 0 && at < streamed.length; at++) if (/\S/.test(streamed[at])) left--;
  return streamed.slice(at).trimStart();
}
