// Markdown goes from tokens straight to elements. No HTML is ever parsed, so there is none to sanitise.

import "./markdown.css";
import "./picture.ts";
import { decodeHTMLStrict } from "entities/decode";
import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { Marked, type MarkedToken, type Token, type Tokens } from "marked";
import { AppElement } from "../ui/element.ts";
import { codeBlock } from "./code.ts";

/** CommonMark wants a space beside bold text that starts or ends in punctuation, and Chinese has no spaces. */
const UNSPACED_BOLD = /^\*\*(?!\s)([^*\n`]*[\u2018-\u201d\u3001-\u303f\uff01-\uff5e])\*\*(?!\*)/;

const parser = new Marked({
  breaks: true,
  extensions: [
    {
      name: "unspacedBold",
      level: "inline",
      tokenizer(source) {
        const [raw, text] = UNSPACED_BOLD.exec(source) ?? [];
        return raw && text ? { type: "strong", raw, tokens: this.lexer.inlineTokens(text) } : undefined;
      },
    },
  ],
});

@customElement("molt-markdown")
export class Markdown extends AppElement {
  @property({ attribute: false }) accessor text = "";

  render() {
    try {
      return all(parser.lexer(this.text));
    } catch {
      // Nested beyond the stack.
      return html`<p class="verbatim">${this.text}</p>`;
    }
  }
}

const all = (tokens: Token[] = []): unknown[] => tokens.map((token) => one(token as MarkedToken));

function one(token: MarkedToken): unknown {
  switch (token.type) {
    case "space":
    case "def":
      return nothing;
    case "paragraph":
      return html`<p dir="auto">${all(token.tokens)}</p>`;
    case "heading":
      return token.depth < 3 ? html`<h2>${all(token.tokens)}</h2>` : html`<h3>${all(token.tokens)}</h3>`;
    case "blockquote":
      return html`<blockquote>${all(token.tokens)}</blockquote>`;
    case "list": {
      const items = token.items.map(
        (item) => html`<li class=${item.task ? "task" : ""}>${all(item.tokens)}</li>`,
      );
      return token.ordered ? html`<ol start=${token.start}>${items}</ol>` : html`<ul>${items}</ul>`;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "code":
      return codeBlock(token.text, token.lang);
    case "hr":
      return html`<hr />`;
    case "br":
      return html`<br />`;
    case "strong":
      return html`<strong>${all(token.tokens)}</strong>`;
    case "em":
      return html`<em>${all(token.tokens)}</em>`;
    case "del":
      return html`<del>${all(token.tokens)}</del>`;
    case "codespan":
      return html`<code>${token.text}</code>`;
    case "link":
      return link(token);
    case "image":
      return html`<molt-picture .src=${token.href} .alt=${token.text}></molt-picture>`;
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? all(token.tokens) : decodeHTMLStrict(token.raw);
    case "html":
      return token.block ? html`<p class="verbatim">${token.raw.trimEnd()}</p>` : token.raw;
    default:
      return token.raw;
  }
}

function link({ href, tokens }: Tokens.Link) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return all(tokens);
  return html`<a href=${href} title=${href} target="_blank" rel="noreferrer">${all(tokens)}</a>`;
}

function table({ header, rows }: Tokens.Table) {
  const heading = ({ align, tokens }: Tokens.TableCell) =>
    html`<th data-align=${align ?? ""}>${all(tokens)}</th>`;
  const cell = ({ align, tokens }: Tokens.TableCell) =>
    html`<td data-align=${align ?? ""}>${all(tokens)}</td>`;
  return html`<div class="scroll">
    <table>
      <thead><tr>${header.map(heading)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr>${row.map(cell)}</tr>`)}</tbody>
    </table>
  </div>`;
}
