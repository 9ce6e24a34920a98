/** `csv`. */

import type * as Api from "moltbot";
import { engine } from "../core/engine.ts";
import { Fault } from "../host.ts";
import { invalidType } from "../node/errors.ts";
import { bodyOf, call, callForText, checkOptions, read, save } from "./natives.ts";

const READ_OPTIONS = ["encoding", "delimiter", "skipLines", "header", "columns", "numbers", "decimal"];
const WRITE_OPTIONS = ["delimiter", "columns", "header", "formulas", "bom"];

export const csv: typeof Api.csv = {
  parse(content: Api.Content, options: Api.CsvReadOptions = {}) {
    if (typeof content === "string" && /^[^\n\r,;\t]*\.[ct]sv$/i.test(content))
      throw new TypeError("csv.parse takes a file's content. For a path, use csv.read.");
    return parse("csv.parse", content, options);
  },
  read: (path: string, options: Api.CsvReadOptions = {}) => parse(`csv.read: ${path}`, read(path), options),
  stringify: (rows, options = {}) => callForText("csv.stringify", "writeCsv", ...table(rows, options)),
  write(path, rows, options = {}) {
    const delimiter = options.delimiter ?? (/\.tsv$/i.test(path) ? "\t" : ",");
    save(path, call("csv.write", "writeCsv", ...table(rows, { ...options, delimiter })).body);
  },
};

type Row = Record<string, unknown>;

function parse(who: string, content: Api.Content, options: Api.CsvReadOptions): never[] {
  checkOptions(who, options, READ_OPTIONS);
  // Other libraries ask for objects with `columns: true`.
  const columns = (options.columns as unknown) === true ? undefined : options.columns;
  const params = { ...options, columns, isText: typeof content === "string" };
  const rows = engine.parseCsv(JSON.stringify(params), bodyOf(content));
  if (typeof rows !== "string") return rows as never[];
  const { code, message } = JSON.parse(rows);
  throw new Fault(code, `${who}: ${message}`);
}

function table(rows: object[], options: Api.CsvWriteOptions): [params: object, body: string] {
  checkOptions("csv.stringify", options, WRITE_OPTIONS);
  if (!Array.isArray(rows) || rows.some((row) => typeof row !== "object" || row === null))
    throw invalidType("rows", "an array of objects or of arrays", rows);
  const { columns = keysOf(rows), header = true, ...params } = options;
  const lines = header && columns.length > 0 ? [columns, ...rows] : rows;
  return [params, JSON.stringify(lines.map((row) => cellsOf(row, columns)))];
}

/** Plain loops, which the interpreter runs twice as fast as callbacks and iterators. */
function cellsOf(row: object, columns: string[]): string[] {
  const cells: string[] = [];
  if (Array.isArray(row)) for (let at = 0; at < row.length; at++) cells[at] = cellOf(row[at]);
  else for (let at = 0; at < columns.length; at++) cells[at] = cellOf((row as Row)[columns[at] as string]);
  return cells;
}

function keysOf(rows: object[]): string[] {
  const keys = new Set<string>();
  for (const row of rows) if (!Array.isArray(row)) for (const key of Object.keys(row)) keys.add(key);
  return [...keys];
}

function cellOf(value: unknown): string {
  if (typeof value === "string") return value.toWellFormed();
  // A row that lacks the column `constructor` inherits one.
  if (value === null || value === undefined || typeof value === "function") return "";
  if (value instanceof Date) return value.toISOString();
  return typeof value === "object" ? JSON.stringify(value) : String(value).toWellFormed();
}
