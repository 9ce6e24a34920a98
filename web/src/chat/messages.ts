import "./markdown.ts";
import "../activity/step.ts";
import { html, nothing } from "lit";
import { canvasAction } from "../canvas/inline.ts";
import { visible } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import type { Conversation, Note } from "./conversation.ts";
import { type Block, blocksOf, idOf, type Message, resultsOf, type ToolCall } from "./transcript.ts";

const say = words({
  en: {
    you: "You:",
    agent: "Moltbot:",
    thinking: "Thinking",
    image: "Attached image",
    stopped: "Stopped",
    cut: "The reply reached the model's length limit.",
  },
  zh: {
    you: "你：",
    agent: "Moltbot：",
    thinking: "思考过程",
    image: "附带的图片",
    stopped: "已停止",
    cut: "回复已达到模型的长度上限。",
  },
});

/** The lines that the agent adds to a message for the model's sake. */
const ATTACHED_FILE = /^\[Attached file, saved as .*\/(.+)\]$/;
const SENDER = /^\[From "(.*?)", id [^\n]*\]\n/;
const OCCASION = /^\[(?:The scheduled job|The event) "(.*)"\. Nobody is here to ask\.[^\n]*\]\n/;

/** One thing in the conversation. The view puts them in order of time. */
export interface Entry {
  id: string;
  timestamp: number;
  content: unknown;
}

export function entriesOf({ key, messages, notes, running }: Conversation): Entry[] {
  const results = resultsOf(messages);
  const latest = messages.findLast(({ role }) => role !== "toolResult");
  const step = (message: Message) => (call: ToolCall) =>
    html`<molt-step
      .session=${key}
      .call=${call}
      .result=${results.get(call)}
      .startedAt=${message.timestamp}
      .isLive=${Boolean(running) && message === latest}
    ></molt-step>`;
  let timestamp = 0;
  const stored = messages.flatMap((message) => {
    // The transcript's order holds even if the clock was set back.
    timestamp = Math.max(timestamp, message.timestamp ?? 0);
    if (message.role === "toolResult") return [];
    const content = message.role === "user" ? fromUser(blocksOf(message)) : fromAgent(message, step(message));
    return [{ id: idOf(message), timestamp, content }];
  });
  return [
    ...stored,
    ...notes.map((it) => ({ id: `note-${it.timestamp}`, timestamp: it.timestamp, content: note(it) })),
  ];
}

export const fromUser = (blocks: Block[], footer: unknown = nothing) =>
  html`<article class="from-user"><span class="unseen">${say.you}</span>${blocks.map(userBlock)}${footer}</article>`;

export const fileChip = (name: string, action: unknown = nothing) =>
  html`<span class="chip">${icon("file")}<span class="clip">${visible(name)}</span>${action}</span>`;

export const image = ({ mimeType, data }: { mimeType: string; data: string }) =>
  html`<img class="attached" src="data:${mimeType};base64,${data}" alt=${say.image} />`;

export const thinking = (text: string) =>
  text.trim()
    ? html`<details class="thinking"><summary>${say.thinking}</summary><p class="verbatim">${text.trim()}</p></details>`
    : nothing;

export const reply = (text: string) =>
  text.trim() ? html`<molt-markdown .text=${text}></molt-markdown>` : nothing;

function userBlock(block: Block) {
  if (block.type === "image") return image(block);
  if (block.type !== "text" || !block.text) return nothing;
  const file = ATTACHED_FILE.exec(block.text);
  if (file) return fileChip(file[1]);
  const action = canvasAction(block.text);
  if (action) return action;
  const [line = "", sender] = SENDER.exec(block.text) ?? OCCASION.exec(block.text) ?? [];
  return html`${sender ? html`<span class="muted small" title=${line}>${visible(sender)}</span>` : nothing}
    <p class="bubble verbatim" dir="auto">${block.text.slice(line.length)}</p>`;
}

function fromAgent(message: Message, step: (call: ToolCall) => unknown) {
  const show = (block: Block) => {
    if (block.type === "thinking") return thinking(block.thinking);
    if (block.type === "toolCall") return step(block);
    return block.type === "image" ? image(block) : reply(block.text ?? "");
  };
  return html`<article class="from-agent">
    <span class="unseen">${say.agent}</span>${blocksOf(message).map(show)}${ending(message)}
  </article>`;
}

function ending({ stopReason, errorMessage }: Message) {
  if (stopReason === "aborted") return html`<p class="muted small">${say.stopped}</p>`;
  if (stopReason === "length") return html`<p class="muted small">${say.cut}</p>`;
  return errorMessage ? failure(errorMessage) : nothing;
}

export const failure = (text: string) => html`<p class="notice danger verbatim" role="alert">${text}</p>`;

function note({ kind, text, command }: Note) {
  if (kind === "status") return html`<p class="divider">${text}</p>`;
  return html`${command ? fromUser([{ type: "text", text: command }]) : nothing}
    ${kind === "error" ? failure(text) : html`<article class="from-agent">${reply(text)}</article>`}`;
}
