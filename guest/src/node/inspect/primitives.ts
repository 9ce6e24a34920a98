import { type Context, paint, plural } from "./options.ts";

export function showPrimitive(context: Context, value: unknown): string {
  switch (typeof value) {
    case "string":
      return showString(context, value);
    case "number":
      return paint(context, showNumber(value, context.numericSeparator), "number");
    case "bigint":
      return paint(context, `${showNumber(value, context.numericSeparator)}n`, "bigint");
    case "boolean":
      return paint(context, String(value), "boolean");
    case "symbol":
      return paint(context, value.toString(), "symbol");
    default:
      return paint(context, String(value), value === null ? "null" : "undefined");
  }
}

export function showNumber(value: number | bigint, separators = false): string {
  const text = Object.is(value, -0) ? "-0" : String(value);
  if (!separators || text.includes("e")) return text;
  const [whole = "", fraction] = text.split(".");
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, "_");
  return fraction ? `${grouped}.${fraction.replace(/\d{3}(?=\d)/g, "$&_")}` : grouped;
}

function showString(context: Context, whole: string): string {
  const text = whole.slice(0, context.maxStringLength ?? undefined);
  const rest =
    text.length < whole.length ? `... ${plural(whole.length - text.length, "more character")}` : "";
  const tooWide =
    context.compact !== true && text.length > 16 && text.length > context.breakLength - context.indent - 4;
  const lines = tooWide && text.includes("\n") ? text.split(/(?<=\n)/) : [text];
  return (
    lines.map((line) => paint(context, quote(line), "string")).join(` +\n${" ".repeat(context.indent + 2)}`) +
    rest
  );
}

const ESCAPES: Record<string, string> = {
  "\b": "\\b",
  "\t": "\\t",
  "\n": "\\n",
  "\f": "\\f",
  "\r": "\\r",
  "\\": "\\\\",
};

/** Puts text in the first kind of quotes that it does not contain. */
export function quote(text: string): string {
  const escaped = text.replace(/[\p{Cc}\p{Cs}\\]/gu, (char) => {
    const hex = char.charCodeAt(0).toString(16);
    return ESCAPES[char] ?? (hex.length > 2 ? `\\u${hex}` : `\\x${hex.toUpperCase().padStart(2, "0")}`);
  });
  if (!text.includes("'")) return `'${escaped}'`;
  if (!text.includes('"')) return `"${escaped}"`;
  if (!text.includes("`") && !text.includes("${")) return `\`${escaped}\``;
  return `'${escaped.replaceAll("'", "\\'")}'`;
}

export function showBytes(bytes: Uint8Array, most: number): string {
  const shown = bytes
    .subarray(0, most)
    .toHex()
    .replace(/..(?!$)/g, "$& ");
  return bytes.length > most ? `${shown} ... ${plural(bytes.length - most, "more byte")}` : shown;
}
