// The two places where a stored formula differs from the one that a person sees.

import { columnIndex, columnName, MAX_COLUMNS, MAX_ROWS } from "./cells.ts";

/** Strings, quoted sheet names and the brackets of table references, in which nothing is rewritten. */
const LITERAL = /("(?:[^"]|"")*"|'(?:[^']|'')*'|\[(?:[^[\]]|\[[^\]]*\])*\])/;
/** A cell, a range of columns or a range of rows, which is not part of a name, a function or a sheet. */
const REFERENCE =
  /(?<![\p{L}\d_.$])(?:\$?[A-Z]{1,3}\$?\d+|\$?[A-Z]{1,3}:\$?[A-Z]{1,3}|\$?\d+:\$?\d+)(?![\p{L}\d_.(!])/gu;
/** Common functions that are newer than the format. Excel knows them in a file only by a prefix. */
const NEWER =
  /(?<![\w.])(CONCAT|DAYS|IFNA|IFS|ISOWEEKNUM|MAXIFS|MINIFS|NUMBERVALUE|SWITCH|TEXTAFTER|TEXTBEFORE|TEXTJOIN|XLOOKUP|XMATCH|XOR|MODE\.SNGL|RANK\.(?:EQ|AVG)|(?:STDEV|VAR)\.[PS]|(?:PERCENTILE|QUARTILE)\.(?:INC|EXC))\(/gi;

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

export function stored(formula: string): string {
  const prefixed = (name: string) => `_xlfn.${name.toUpperCase()}`;
  return outsideLiterals(formula.replace(/^\s*=/, ""), (code) => code.replace(NEWER, prefixed));
}

function outsideLiterals(formula: string, rewrite: (code: string) => string): string {
  return formula
    .split(LITERAL)
    .map((part, index) => (index % 2 === 0 ? rewrite(part) : part))
    .join("");
}
