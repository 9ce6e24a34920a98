// The canvas host's page that shows a session's surfaces on a node. Its address, /PASS/surfaces, is all its authority.

import "../styles/tokens.css";
import "../styles/base.css";
import "../styles/controls.css";
import "./surfaces.css";
import { html, render } from "lit";
import { repeat } from "lit/directives/repeat.js";
import "../a2ui/surface.ts";
import type { Action } from "../a2ui/surface.ts";
import type { CanvasSurface } from "../gateway/protocol.d.ts";
import { words } from "../ui/language.ts";
import { poll } from "./poll.ts";

const say = words({
  en: { empty: "Nothing is on the canvas.", expired: "This page has expired. Ask for it again." },
  zh: { empty: "画布上没有内容。", expired: "此页面已过期，请重新请求。" },
});

async function send(action: Action) {
  const headers = { "content-type": "application/json" };
  // Without a referrer, some browsers would withhold the origin too.
  const referrerPolicy = "strict-origin";
  const response = await fetch("action", {
    method: "POST",
    headers,
    referrerPolicy,
    body: JSON.stringify(action),
  });
  if (!response.ok) throw new Error(await response.text());
}

function show(surfaces: CanvasSurface[], otherwise: string) {
  const draw = (surface: CanvasSurface) =>
    html`<molt-surface .surface=${surface} .send=${send}></molt-surface>`;
  const content =
    surfaces.length > 0
      ? repeat(surfaces, ({ serial }) => serial, draw)
      : html`<p class="empty">${otherwise}</p>`;
  render(html`<main class="page">${content}</main>`, document.body);
}

let query = "";
poll(async () => {
  const response = await fetch(`board${query}`);
  if (response.status === 200) {
    const board = await response.json();
    query = `?revision=${board.revision}`;
    show(board.surfaces, say.empty);
  } else if (response.status === 404) {
    show([], say.expired);
  }
  return response.status !== 404;
});
