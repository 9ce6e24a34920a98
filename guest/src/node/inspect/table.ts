/** The grid that `console.table` prints. */

import { inspect } from "./index.ts";
import { columnsOf } from "./width.ts";

type Column = [heading: string, cells: string[]];

export function table(data: object, wanted?: string[]): string {
  if (data instanceof Map || data instanceof Set) {
    const values = [...data.values()].map(cell);
    const keys: Column[] = data instanceof Map ? [["Key", [...data.keys()].map(cell)]] : [];
    return draw([["(iteration index)", values.map((_, i) => String(i))], ...keys, ["Values", values]]);
  }
  const fields: Record<string, string[]> = Object.create(null);
  const values: string[] = [];
  Object.values(data).forEach((row, i) => {
    const primitive = Object(row) !== row;
    if (primitive && !wanted) values[i] = cell(row);
    for (const key of wanted ?? (primitive ? [] : Object.keys(row))) {
      fields[key] ??= [];
      if (!primitive && Object.hasOwn(row, key)) fields[key][i] = cell(row[key]);
    }
  });
  const columns: Column[] = [["(index)", Object.keys(data)], ...Object.entries(fields)];
  return draw(values.length > 0 ? [...columns, ["Values", values]] : columns);
}

function cell(value: unknown): string {
  const large =
    typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length > 2;
  return inspect(value, { depth: large ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

function draw(columns: Column[]): string {
  const widths = columns.map(([heading, cells]) =>
    cells.reduce((most, text) => Math.max(most, columnsOf(text)), columnsOf(heading)),
  );
  const rule = (left: string, middle: string, right: string) =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const line = (texts: string[]) =>
    `│ ${texts.map((text, i) => text + " ".repeat(widths[i] - columnsOf(text))).join(" │ ")} │`;
  const heading = line(columns.map(([text]) => text));
  const rows = columns[0][1].map((_, row) => line(columns.map(([, cells]) => cells[row] ?? "")));
  return [rule("┌", "┬", "┐"), heading, rule("├", "┼", "┤"), ...rows, rule("└", "┴", "┘")].join("\n");
}
