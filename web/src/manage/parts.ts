// What the Manage views have in common.

import "./manage.css";
import { html, nothing } from "lit";
import { repeat } from "lit/directives/repeat.js";
import { gateway } from "../gateway/operator.ts";
import type { AgentsListResult } from "../gateway/protocol.d.ts";
import type { AppElement } from "../ui/element.ts";
import { dateTime, relativeTime, visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { attempt } from "../ui/toast.ts";

const say = words({ en: { agent: "Agent" }, zh: { agent: "智能体" } });

const TYPING_PAUSE_MS = 300;

export type Tone = "" | "good" | "warn" | "danger";

export const page = (title: string, lead: string, body: unknown, tools: unknown = nothing) =>
  html`<div class="page managing">
    <header>
      <div class="row"><h1 class="grow">${title}</h1>${tools}</div>
      <p class="muted">${lead}</p>
    </header>
    ${body}
  </div>`;

export const section = (title: string, body: unknown) =>
  html`<section class="stack" aria-label=${title}><h2>${title}</h2>${body}</section>`;

export const empty = (text: unknown) => html`<p class="card empty">${text}</p>`;

export const badge = (text: string, tone: Tone = "") => html`<span class="badge ${tone}">${text}</span>`;

export const when = (ms: number) =>
  html`<time datetime=${new Date(ms).toISOString()} title=${dateTime(ms)}>${relativeTime(ms)}</time>`;

/** A name that somebody else chose. Its direction of writing stays inside it. */
export const name = (text: string) => html`<bdi>${visible(text)}</bdi>`;

/** A quiet line of short facts, leaving out those that are absent. */
export const facts = (...all: unknown[]) =>
  html`<p class="muted small">${all.filter(Boolean).map((fact, index) => [index ? " · " : "", fact])}</p>`;

/** Keyed, so that a second click cannot land on the row that has moved into a removed one's place. */
export function list<T>(items: T[], key: (item: T) => unknown, show: (item: T) => unknown, ifEmpty = "") {
  if (!items.length) return empty(ifEmpty);
  return html`<ul class="card list">${repeat(items, key, (item) => html`<li>${show(item)}</li>`)}</ul>`;
}

export const entry = (body: unknown, ...actions: unknown[]) =>
  html`<div class="entry"><div class="about">${body}</div><div class="row">${actions}</div></div>`;

/** A button that ignores clicks while its work goes on, and reports a failure. `subject` is for screen readers. */
export function action(label: string, subject: string, work: () => Promise<unknown>, kind = "") {
  const click = async ({ currentTarget }: Event) => {
    const button = currentTarget as HTMLButtonElement;
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    await attempt(work());
    button.ariaBusy = null;
    // The keyboard must not be sent back to the top of the sidebar when the button goes.
    requestAnimationFrame(() => {
      if (document.activeElement === document.body) document.querySelector("main")?.focus();
    });
  };
  const fullLabel = subject ? `${label}: ${visible(subject)}` : label;
  return html`<button type="button" class="small ${kind}" aria-label=${fullLabel} @click=${click}>${label}</button>`;
}

export const options = (labels: Record<string, string>, chosen = "") =>
  Object.entries(labels).map(
    ([value, label]) => html`<option value=${value} ?selected=${value === chosen}>${label}</option>`,
  );

export const typedIn = (event: Event) => (event.target as HTMLInputElement).value;

export const choice = (
  label: string,
  labels: Record<string, string>,
  chosen: string,
  choose: (value: string) => unknown,
) =>
  html`<select aria-label=${label} @change=${(event: Event) => choose(typedIn(event))}>
    ${options(labels, chosen)}
  </select>`;

export const searchBox = (label: string, text: string, search: (text: string) => unknown) =>
  html`<input
    type="search"
    class="grow"
    maxlength="256"
    aria-label=${label}
    placeholder=${label}
    .value=${text}
    @input=${(event: Event) => search(typedIn(event))}
  />`;

export const loadAgents = () => gateway.call("agents.list", {});

/** Shows nothing to the many who have one agent. */
export function agentChoice(
  known: AgentsListResult | undefined,
  chosen: string,
  choose: (id: string) => unknown,
) {
  if (!known || known.agents.length < 2) return nothing;
  const labels = Object.fromEntries(known.agents.map(({ id }) => [id, id]));
  return choice(say.agent, labels, chosen || known.defaultId, choose);
}

export function afterTyping(work: () => unknown): () => void {
  let timer: number | undefined;
  return () => {
    clearTimeout(timer);
    timer = window.setTimeout(work, TYPING_PAUSE_MS);
  };
}

/** For what the gateway sends no event about. A hidden tab asks nothing. */
export function poll(host: AppElement, everyMs: number, work: () => unknown) {
  const timer = setInterval(() => document.hidden || !gateway.isOnline || work(), everyMs);
  host.whileShown(() => clearInterval(timer));
}
