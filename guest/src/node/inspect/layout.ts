/** Where the lines break. The constants are Node's, so that output matches it to the column. */

import type { Context } from "./options.ts";
import { columnsOf, stripVTControlCharacters } from "./width.ts";

export interface Frame {
  /** What stands before the brace for a function, error, date or the like. */
  base: string;
  open: string;
  close: string;
  /** The items of an array, which may be set in columns. */
  items?: ArrayLike<unknown>;
}

export function layOut(context: Context, entries: string[], frame: Frame, level: number): string {
  const { base, open, close, items } = frame;
  const head = base ? `${base} ${open}` : open;
  const newline = `\n${" ".repeat(context.indent)}`;
  if (context.compact === true) {
    if (fitsOneLine(context, entries, 0) && !base.includes("\n")) {
      return `${open}${base && ` ${base}`} ${entries.join(", ")} ${close}`;
    }
    const first = !base && open.length === 1 ? " " : `${base && ` ${base}`}${newline}  `;
    return `${open}${first}${entries.join(`,${newline}  `)} ${close}`;
  }
  let lines = entries;
  if (context.compact && context.compact >= 1) {
    if (items && entries.length > 6) lines = inColumns(context, entries, items, context.compact);
    const innermost = context.lastLevel - level < context.compact;
    const taken = entries.length + context.indent + open.length + base.length + 10;
    if (innermost && lines.length === entries.length && fitsOneLine(context, lines, taken)) {
      const line = `${head} ${lines.join(", ")} ${close}`;
      if (!line.includes("\n")) return line;
    }
  }
  return `${head}${newline}  ${lines.join(`,${newline}  `)}${newline}${close}`;
}

function fitsOneLine(context: Context, entries: string[], taken: number): boolean {
  let length = taken + entries.length;
  for (const entry of entries) {
    length += (context.colors ? stripVTControlCharacters(entry) : entry).length;
    if (length > context.breakLength) return false;
  }
  return true;
}

/** Sets short entries in a roughly square grid: numbers to the right, anything else to the left. */
function inColumns(
  context: Context,
  entries: string[],
  items: ArrayLike<unknown>,
  compact: number,
): string[] {
  const cut = (context.maxArrayLength ?? Infinity) < entries.length;
  const cells = cut ? entries.slice(0, -1) : entries;
  const widths = cells.map(columnsOf);
  const total = widths.reduce((sum, width) => sum + width + 2, 0);
  const widest = widths.reduce((most, width) => Math.max(most, width), 0) + 2;
  const alike = total / widest > 5 || widest <= 8;
  if (widest * 3 + context.indent >= context.breakLength || !alike) return entries;

  const typical = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1);
  const square = Math.round(Math.sqrt(2.5 * typical * cells.length) / typical);
  const count = Math.min(
    square,
    Math.floor((context.breakLength - context.indent) / widest),
    compact * 4,
    15,
  );
  if (count <= 1) return entries;

  const columnWidths = new Array<number>(count).fill(0);
  widths.forEach((width, i) => {
    columnWidths[i % count] = Math.max(columnWidths[i % count] ?? 0, width);
  });
  const numeric = entries.every((_, i) => typeof items[i] === "number" || typeof items[i] === "bigint");
  const rows: string[] = [];
  for (let start = 0; start < cells.length; start += count) {
    const row = cells.slice(start, start + count).map((cell, column, all) => {
      const padding = " ".repeat((columnWidths[column] ?? 0) - (widths[start + column] ?? 0));
      const last = column === all.length - 1;
      if (numeric) return last ? padding + cell : `${padding}${cell}, `;
      return last ? cell : `${cell}, ${padding}`;
    });
    rows.push(row.join(""));
  }
  return rows.concat(entries.slice(cells.length));
}
