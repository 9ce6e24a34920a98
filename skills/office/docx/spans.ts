// From the runs of a paragraph to a line of Markdown.

export interface Span {
  text: string;
  link?: string;
  bold?: boolean;
  italic?: boolean;
  struck?: boolean;
  code?: boolean;
  script?: "sup" | "sub";
}

/** From the outermost in. */
const LAYERS = ["link", "script", "bold", "italic", "struck", "code"] as const;
const MARKS = { bold: "**", italic: "*", struck: "~~" };

/** Word cuts text into runs wherever it likes, so neighbours that look alike share one pair of marks. */
export function markdownOf(spans: Span[], depth = 0): string {
  const layer = LAYERS[depth];
  let line = "";
  for (let start = 0, end = 0; start < spans.length; start = end) {
    const value = spans[start][layer] || undefined;
    while (end < spans.length && (spans[end][layer] || undefined) === value) end++;
    const group = spans.slice(start, end);
    if (layer === "code") {
      const text = group.map((span) => span.text).join("");
      line += value ? codeSpan(text) : literal(text);
    } else {
      const inner = markdownOf(group, depth + 1);
      if (!value) line += inner;
      else if (layer === "script") line += `<${value}>${inner}</${value}>`;
      else line += layer === "link" ? link(inner, String(value)) : enclosed(inner, MARKS[layer]);
    }
  }
  return line;
}

/** Keeps the start of each line from being read as a heading, a list, a quote or code. */
export function asParagraph(line: string): string {
  return line
    .replace(/^[ \t]+|[ \t]+$/gm, "")
    .replace(/^(?=#{1,6}(\s|$)|>|[-+](\s|$)|[-=]+$)/gm, "\\")
    .replace(/^(\d+)(?=[.)](\s|$))/gm, "$1\\");
}

/** A run of backticks that is longer than any in `text`. */
export function fenceFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** Escapes only what would otherwise be markup, as a model reads this too. */
function literal(text: string): string {
  return text.replace(
    /[\\*`]|~(?=~)|\](?=[(:])|<(?=[a-z/!?])|&(?=#?\w+;)|(?<![\p{L}\d])_|_(?![\p{L}\d])/giu,
    "\\$&",
  );
}

/** Marks count only beside text, so spaces stay outside them. */
function enclosed(text: string, mark: string): string {
  return text.replace(/\S(.*\S)?/g, (core) => mark + core + mark);
}

function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : fence + text + fence;
}

function link(text: string, address: string): string {
  if (text === address || `mailto:${text}` === address) return text;
  return `[${text}](${/[\s()]/.test(address) ? `<${address}>` : address})`;
}
