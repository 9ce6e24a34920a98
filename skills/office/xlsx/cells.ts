// What reading and writing share: the shapes of cells, their addresses, and their text.

import { ILLEGAL } from "../markup.ts";

export const MAX_ROWS = 1_048_576;
export const MAX_COLUMNS = 16_384;

export type Value = string | number | boolean | null;

export interface Detailed {
  value?: Value;
  /** In ISO form with no zone: a day, a day and time, or a time. */
  date?: string;
  /** Without its `=`. `value` or `date` is then its last result. */
  formula?: string;
  /** Whether it is an array formula, or the range that its results fill. By default the formula decides. */
  array?: boolean | string;
  /** Such as `#DIV/0!`. */
  error?: string;
  format?: string;
  bold?: boolean;
}

export type Cell = Value | Detailed;

/** `A` is 0. */
export function columnName(index: number): string {
  const last = String.fromCharCode(65 + (index % 26));
  return index < 26 ? last : columnName(Math.floor(index / 26) - 1) + last;
}

/** Takes a column's name, or a cell's such as `AB12`. */
export function columnIndex(address: string): number {
  let number = 0;
  for (let at = 0; address.charCodeAt(at) >= 65; at++) number = number * 26 + (address.charCodeAt(at) & 31);
  return number - 1;
}

/** To ST_Xstring, in which `_x0007_` stands for a character that XML cannot hold, or would turn into another. */
export function encodeText(text: string): string {
  const code = (unit: string) => `_x${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}_`;
  return text
    .toWellFormed()
    .replace(/_(?=x[\da-fA-F]{4})|\r/g, code)
    .replace(ILLEGAL, code);
}

export function decodeText(text: string): string {
  if (!text.includes("_x")) return text;
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}
