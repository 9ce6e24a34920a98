// The official basic catalog. What would load from elsewhere or write HTML is drawn by the app's own parts.

import { Catalog, createFunctionImplementation } from "@a2ui/web_core/v0_9";
import * as basic from "@a2ui/web_core/v0_9/basic_catalog";
import { A2uiLitElement, type WebComponentImplementation } from "@a2ui/web_core/v0_9/universal";
import { html, nothing, type PropertyValues } from "lit";
import "../chat/markdown.ts";
import "../chat/picture.ts";
import { words } from "../ui/language.ts";
import { iconPath } from "./icons.ts";

type Props = Record<string, unknown>;

const say = words({
  en: { play: (host: string) => `Play at ${host}` },
  zh: { play: (host: string) => `前往 ${host} 播放` },
});

const text = (value: unknown) => String(value ?? "");

/** `official`, with another look. */
function redrawn(
  official: WebComponentImplementation,
  draw: (props: Props) => unknown,
): WebComponentImplementation {
  class Redrawn extends A2uiLitElement {
    protected readonly api = official;

    protected createRenderRoot() {
      return this;
    }

    render() {
      const props: Props = this.controller?.props ?? {};
      this.style.flex = text(props.weight);
      this.dataset.variant = text(props.variant);
      return draw(props);
    }
  }
  return { ...official, element: Redrawn };
}

/** `official` shows a label, but does not tie it to its inputs, nor note that the user has been there. */
function labelled(official: WebComponentImplementation): WebComponentImplementation {
  class Labelled extends (official.element as new () => A2uiLitElement) {
    constructor() {
      super();
      this.addEventListener("focusout", () => this.toggleAttribute("data-visited", true));
    }

    protected updated(changed: PropertyValues) {
      super.updated(changed);
      const { label } = (this.controller?.props ?? {}) as Props;
      for (const input of this.querySelectorAll("input, textarea")) input.ariaLabel = text(label) || null;
    }
  }
  return { ...official, element: Labelled };
}

function drawText({ text: content, variant }: Props) {
  const level = /^h(\d)$/.exec(text(variant))?.[1];
  if (level) return html`<p role="heading" aria-level=${level}>${text(content).replace(/^#+ /, "")}</p>`;
  // As Markdown, a lone "-" or "1." would be an empty list.
  return /^\s*(\S|\d+[.)])\s*$/.test(text(content))
    ? html`<p>${content}</p>`
    : html`<molt-markdown .text=${text(content)}></molt-markdown>`;
}

function drawIcon({ name }: Props) {
  const path = typeof name === "object" ? text((name as Props | null)?.svgPath) : iconPath(text(name));
  return html`<svg viewBox="0 0 24 24" aria-hidden="true"><path d=${path}></path></svg>`;
}

const drawImage = ({ url, description }: Props) =>
  url ? html`<molt-picture .src=${text(url)} .alt=${text(description)}></molt-picture>` : nothing;

function drawRecording({ url, description }: Props) {
  if (!/^https?:/i.test(text(url)) || !URL.canParse(text(url))) return text(description);
  const { href, host } = new URL(text(url));
  return html`${text(description)}
    <a class="button" href=${href} target="_blank" rel="noreferrer">${drawIcon({ name: "play" })}${say.play(host)}</a>`;
}

/** The one function of the minimal catalog. Its argument is that of `formatString`. */
const capitalize = createFunctionImplementation(
  { ...basic.FormatStringApi, name: "capitalize" },
  ({ value }) => text(value).replace(/^./u, (first) => first.toUpperCase()),
);

/** The official one takes the letters of a quoted word, as in `d 'at' h:mm`, for fields. */
const formatDate = createFunctionImplementation(basic.FormatDateApi, ({ value, format }, context) => {
  const fill = (format: string) =>
    format && basic.FormatDateImplementation.execute({ value, format }, context);
  return text(format)
    .split("'")
    .map((part, index) => (index % 2 ? part : fill(part)))
    .join("");
});

const changed = [
  redrawn(basic.A2uiText, drawText),
  redrawn(basic.A2uiIcon, drawIcon),
  redrawn(basic.A2uiImage, drawImage),
  redrawn(basic.A2uiVideo, drawRecording),
  redrawn(basic.A2uiAudioPlayer, drawRecording),
  ...[basic.A2uiTextField, basic.A2uiDateTimeInput, basic.A2uiSlider].map(labelled),
];

export const catalog = new Catalog(
  basic.basicCatalog.id,
  "0.9",
  [...basic.basicCatalog.components.values()].map(
    (official) => changed.find(({ name }) => name === official.name) ?? official,
  ),
  [...basic.BASIC_FUNCTIONS.filter(({ name }) => name !== formatDate.name), formatDate, capitalize],
);
