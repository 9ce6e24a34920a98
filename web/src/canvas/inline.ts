// A session's canvas in the chat: its surfaces and its page, each at the time when the agent made it.

import { html } from "lit";
import { customElement, property } from "lit/decorators.js";
import type { Action } from "../a2ui/surface.ts";
import type { Entry } from "../chat/messages.ts";
import { gateway } from "../gateway/operator.ts";
import type { CanvasGetResult, CanvasPage } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { attempt } from "../ui/toast.ts";
import "./inline.css";

const say = words({
  en: { open: "Open in a new tab", sent: (name: string) => `Sent “${name}”` },
  zh: { open: "在新标签页中打开", sent: (name: string) => `已发送“${name}”` },
});

export function canvasEntries({ sessionKey, surfaces, page }: CanvasGetResult): Entry[] {
  if (surfaces.length > 0) attempt(import("../a2ui/surface.ts"));
  const send = (action: Action) => gateway.call("canvas.action", { ...action, sessionKey });
  const entries = surfaces.map((surface) => ({
    id: `surface-${surface.serial}`,
    timestamp: surface.createdAtMs,
    content: html`<molt-surface .surface=${surface} .send=${send}></molt-surface>`,
  }));
  if (page) {
    const content = html`<molt-canvas-page .page=${page}></molt-canvas-page>`;
    entries.push({ id: `page-${page.shownAtMs}`, timestamp: page.shownAtMs, content });
  }
  return entries;
}

@customElement("molt-canvas-page")
export class PageCard extends AppElement {
  @property({ attribute: false }) accessor page!: CanvasPage;

  render() {
    const { name, url, isHosted } = this.page;
    // The frame holds the host's own page, on another origin. That puts the agent's in a stricter sandbox.
    const frame = html`<iframe title=${name} src=${url} sandbox="allow-scripts allow-forms allow-same-origin"></iframe>`;
    return html`
      <header class="row small">
        ${icon("file")}<span class="grow clip" title=${name}>${name}</span>
        <a href=${url} target="_blank" rel="noreferrer">${say.open}</a>
      </header>
      ${isHosted ? frame : null}
    `;
  }
}

/** What a press of a button sent, in place of the line that the model reads. */
export function canvasAction(text: string) {
  const sent = /^\[Canvas action\] (\{.*\})$/s.exec(text);
  try {
    const { name, context, data } = JSON.parse(sent?.[1] ?? "");
    const shown = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
    const rows = Object.entries({ ...data, ...context }).map(
      ([key, value]) => html`<dt>${key}</dt><dd>${shown(value)}</dd>`,
    );
    return html`<details class="bubble canvas-action"><summary>${say.sent(String(name))}</summary><dl>${rows}</dl></details>`;
  } catch {
    return undefined;
  }
}
