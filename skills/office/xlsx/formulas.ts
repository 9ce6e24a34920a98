// Where a stored formula differs from the one that a person sees.

import { columnIndex, columnName, MAX_COLUMNS, MAX_ROWS } from "./cells.ts";
import { SPILLING, storedName } from "./functions.ts";

/** Strings, quoted sheet names and the brackets of table references, in which nothing is rewritten. */
const LITERAL = /("(?:[^"]|"")*"|'(?:[^']|'')*'|\[(?:[^[\]]|\[[^\]]*\])*\])/;
/** A cell, a range of columns or a range of rows, which is not part of a name, a function or a sheet. */
const REFERENCE =
  /(?<![\p{L}\d_.$])(?:\$?[A-Z]{1,3}\$?\d+|\$?[A-Z]{1,3}:\$?[A-Z]{1,3}|\$?\d+:\$?\d+)(?![\p{L}\d_.(!])/gu;
const FUNCTION = /(?<![\w.])[A-Z][A-Z\d.]*(?=\()/gi;
const RANGE = String.raw`\$?[A-Z]{1,3}\$?\d+:\$?[A-Z]{1,3}\$?\d+`;
const RANGE_AS_OPERAND = new RegExp(
  String.raw`${RANGE}\s*[-+*/^&<>=]|[-+*/^&<>=]\s*(?:[\p{L}\d_.]*!)?${RANGE}`,
  "iu",
);

/** A shared formula is stored once. This is what it becomes so many rows down and columns across. */
export function shifted(formula: string, rows: number, columns: number): string {
  const shift = (reference: string) => {
    let fits = true;
    const moved = reference.replace(/\$?[A-Z]+|\$?\d+/g, (part) => {
      if (part.startsWith("$")) return part;
      const isRow = part < "A";
      const index = isRow ? Number(part) - 1 + rows : columnIndex(part) + columns;
      fits &&= index >= 0 && index < (isRow ? MAX_ROWS : MAX_COLUMNS);
      return isRow ? String(index + 1) : columnName(index);
    });
    return fits ? moved : "#REF!";
  };
  return outsideLiterals(formula, (code) => code.replace(REFERENCE, shift));
}

/** Excel takes the whole file for damaged if it cannot parse one formula, so the usual slips are refused. */
export function stored(formula: string): string {
  const code = codeOf(formula);
  if (code.replace(/\{[^}]*\}/g, "").includes(";"))
    throw new Error("a formula has commas between its arguments, not semicolons");
  if (/["']/.test(code) || code.split("(").length !== code.split(")").length)
    throw new Error(`a bracket or a quote is unmatched in ${formula}`);
  return outsideLiterals(formula.replace(/^\s*=/, ""), (part) => part.replace(FUNCTION, storedName));
}

/**
 * Whether it calculates with whole ranges, as `SUM(A1:A9*B1:B9)` does. Typed into today's Excel that just works,
 * but from a file it takes one cell of each range, unless it is marked as an array formula.
 */
export function looksLikeArray(formula: string): boolean {
  const code = codeOf(formula);
  const functions = code.match(FUNCTION) ?? [];
  return RANGE_AS_OPERAND.test(code) || functions.some((name) => SPILLING.has(name.toUpperCase()));
}

function codeOf(formula: string): string {
  const parts = formula.replace(/^\s*=/, "").split(LITERAL);
  return parts.filter((_, index) => index % 2 === 0).join("");
}

function outsideLiterals(formula: string, rewrite: (code: string) => string): string {
  return formula
    .split(LITERAL)
    .map((part, index) => (index % 2 === 0 ? rewrite(part) : part))
    .join("");
}
