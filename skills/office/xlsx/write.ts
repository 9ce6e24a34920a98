// From rows of cells to a workbook. A string is always stored as one, so none can become a formula.

import { escaped } from "../markup.ts";
import { refuseUnknownKeys } from "../options.ts";
import { RELATIONSHIPS, savePackage } from "../package.ts";
import { columnName, type Detailed, encodeText, MAX_COLUMNS, MAX_ROWS, type Value } from "./cells.ts";
import { isoOf, toSerial } from "./dates.ts";
import { looksLikeArray, stored } from "./formulas.ts";
import { intern, NAMESPACE, Styles } from "./styles.ts";

const MAX_TEXT_UNITS = 32_767;
const MAX_NAME_UNITS = 31;
const DAY_MS = 86_400_000;
/** In characters. */
const WIDTH = { least: 9, most: 60 };
/** How many rows decide the widths of the columns. */
const MEASURED_ROWS = 200;
/** Stands in for what a formula will show. */
const UNKNOWN_RESULT = "1,234,567.89";
const CELL_KEYS = ["value", "date", "formula", "array", "error", "format", "bold"];
const ERROR = /^#[A-Z][A-Z\d/_]*[!?]?$/;

type DetailedInput = Omit<Detailed, "value" | "date"> & { value?: Value | Date; date?: string | Date };
type Input = Value | Date | DetailedInput | undefined;
type Row = Input[] | Record<string, Input>;

export interface SheetInput {
  name?: string;
  rows: Row[];
  hidden?: boolean;
}

export function writeWorkbook(path: string, given: SheetInput | SheetInput[]): void {
  const sheets = [given].flat();
  if (!sheets.every((sheet) => Array.isArray(sheet?.rows)))
    throw new TypeError("xlsx.write takes a path and sheets, as in [{ name: 'Sheet1', rows: [['a', 1]] }].");
  for (const sheet of sheets) refuseUnknownKeys(sheet, ["name", "rows", "hidden"], "A sheet");
  const active = sheets.findIndex((sheet) => !sheet.hidden);
  if (active < 0) throw new Error("A workbook needs a sheet that is not hidden.");
  const names = namesOf(sheets);
  const [strings, styles] = [new Map<string, number>(), new Styles()];
  const worksheets = sheets.map(({ rows }, index) => ({
    name: `worksheets/sheet${index + 1}.xml`,
    type: "worksheet",
    content: new SheetWriter(names[index], gridOf(rows), strings, styles).toXml(),
  }));
  const items = Array.from(
    strings.keys(),
    (text) => `<si><t xml:space="preserve">${stringOf(text)}</t></si>`,
  );
  const entries = sheets.map(
    ({ hidden }, index) =>
      `<sheet name="${stringOf(names[index])}" sheetId="${index + 1}"${hidden ? ' state="hidden"' : ""} r:id="rId${index + 1}"/>`,
  );
  savePackage(path, {
    folder: "xl",
    family: "spreadsheetml",
    main: {
      name: "workbook.xml",
      type: "sheet.main",
      content: `<workbook xmlns="${NAMESPACE}" xmlns:r="${RELATIONSHIPS}"><bookViews><workbookView activeTab="${active}"/></bookViews><sheets>${entries.join("")}</sheets><calcPr fullCalcOnLoad="1"/></workbook>`,
    },
    parts: [
      ...worksheets,
      { name: "styles.xml", type: "styles", content: styles.toXml() },
      {
        name: "sharedStrings.xml",
        type: "sharedStrings",
        content: `<sst xmlns="${NAMESPACE}">${items.join("")}</sst>`,
      },
    ],
    links: [],
  });
}

class SheetWriter {
  #widths: number[] = [];
  #hasTimes = new Map<number, boolean>();

  constructor(
    private readonly name: string,
    private readonly grid: Input[][],
    private readonly strings: Map<string, number>,
    private readonly styles: Styles,
  ) {}

  toXml(): string {
    const width = this.grid.reduce((widest, cells) => Math.max(widest, cells.length), 0);
    if (this.grid.length > MAX_ROWS || width > MAX_COLUMNS)
      throw new RangeError(
        `${this.name} is larger than a sheet's ${MAX_ROWS} rows and ${MAX_COLUMNS} columns.`,
      );
    const letters = Array.from({ length: width }, (_, column) => columnName(column));
    const rows = this.grid.map((cells, row) => {
      const written = cells.map((cell, column) => {
        const address = letters[column] + (row + 1);
        try {
          return this.#cell(cell, address, row, column);
        } catch (error) {
          throw new Error(`Cannot write ${this.name}!${address}: ${(error as Error).message}.`);
        }
      });
      return cells.length > 0 ? `<row r="${row + 1}">${written.join("")}</row>` : "";
    });
    const columns = this.#widths
      .map((width, at) => `<col min="${at + 1}" max="${at + 1}" width="${width}" customWidth="1"/>`)
      .join("");
    return `<worksheet xmlns="${NAMESPACE}">${columns && `<cols>${columns}</cols>`}<sheetData>${rows.join("")}</sheetData></worksheet>`;
  }

  #cell(input: Input, address: string, row: number, column: number): string {
    if (input === null || input === undefined) return "";
    const cell: DetailedInput =
      typeof input === "object" && !(input instanceof Date) ? checked(input) : { value: input };
    let { value = null, format } = cell;
    const date = cell.date ?? (value instanceof Date ? value : undefined);
    if (date !== undefined) {
      const moment = toSerial(date instanceof Date ? this.#wallTime(date, column) : date);
      value = moment.serial;
      format ??= moment.format;
    }
    // A date or a number that does not fit shows as ####.
    if (row < MEASURED_ROWS || format)
      this.#widen(column, date ? format : (value ?? UNKNOWN_RESULT), format ? 4 : 2);

    const wraps = typeof value === "string" && value.includes("\n");
    const isStyled = format || cell.bold || wraps;
    const style = isStyled ? ` s="${this.styles.indexOf(format, Boolean(cell.bold), wraps)}"` : "";
    const formula = cell.formula ? formulaXml(cell.formula, cell.array, address) : "";
    const [type, content] = cell.error ? ["e", escaped(cell.error)] : this.#content(value, formula !== "");
    return `<c r="${address}"${style} t="${type}">${formula}${value === null && !cell.error ? "" : `<v>${content}</v>`}</c>`;
  }

  #content(value: unknown, isResult: boolean): [type: string, content: string | number] {
    if (value === null) return ["n", ""];
    if (typeof value === "boolean") return ["b", Number(value)];
    if (typeof value === "number" && Number.isFinite(value)) return ["n", value];
    if (typeof value !== "string") throw new Error(`a cell cannot hold the ${typeof value} ${String(value)}`);
    if (value.length > MAX_TEXT_UNITS) throw new Error(`a cell holds at most ${MAX_TEXT_UNITS} characters`);
    return isResult ? ["str", stringOf(value)] : ["s", intern(this.strings, value)];
  }

  /** As the owner's clock shows it. But `new Date("2024-03-05")` is midnight UTC, and a column of those is days. */
  #wallTime(date: Date, column: number): string {
    if (Number.isNaN(date.getTime())) throw new Error("it is an Invalid Date");
    const hasTime = (cell: unknown): boolean =>
      cell instanceof Date
        ? cell.getTime() % DAY_MS !== 0
        : typeof cell === "object" && cell !== null && Object.values(cell).some(hasTime);
    const hasTimes = this.#hasTimes.get(column) ?? this.grid.some((cells) => hasTime(cells[column]));
    this.#hasTimes.set(column, hasTimes);
    return isoOf(date.getTime() - (hasTimes ? date.getTimezoneOffset() * 60_000 : 0));
  }

  #widen(column: number, shown: unknown, margin: number): void {
    const text = String(shown ?? "").slice(0, WIDTH.most);
    const wide = text.match(/[\u2e80-\uffef]/g)?.length ?? 0;
    const width = Math.min(text.length + wide + margin, WIDTH.most);
    this.#widths[column] = Math.max(this.#widths[column] ?? WIDTH.least, width);
  }
}

/** Objects become a bold row of their keys, and a row each. */
function gridOf(rows: Row[]): Input[][] {
  if (rows.every((row) => Array.isArray(row))) return rows;
  const keys = new Set<string>();
  for (const row of rows) {
    if (Array.isArray(row) || typeof row !== "object" || row === null)
      throw new TypeError("The rows of a sheet are either all arrays or all objects.");
    for (const key of Object.keys(row)) keys.add(key);
  }
  const header = [...keys];
  const body = (rows as Record<string, Input>[]).map((row) =>
    header.map((key) => (Object.hasOwn(row, key) ? row[key] : null)),
  );
  return [header.map((value) => ({ value, bold: true })), ...body];
}

function checked(cell: DetailedInput): DetailedInput {
  // A promise or a map has no keys, and would pass for an empty cell.
  const kind = Object.prototype.toString.call(cell).slice("[object ".length, -1);
  if (kind !== "Object") throw new Error(`a cell cannot hold this ${kind}`);
  refuseUnknownKeys(cell, CELL_KEYS, "a cell");
  if (cell.error && !ERROR.test(cell.error))
    throw new Error(`"${cell.error}" is not a spreadsheet's error, such as #N/A; write it as text`);
  return cell;
}

function formulaXml(formula: string, array: Detailed["array"], address: string): string {
  const content = stringOf(stored(formula));
  if (!(array ?? looksLikeArray(formula))) return `<f>${content}</f>`;
  const range = typeof array === "string" ? array : address;
  if (/^([A-Z]+\d+)(:[A-Z]+\d+)?$/.exec(range)?.[1] !== address)
    throw new Error(`its array "${range}" must be a range that starts at ${address}`);
  return `<f t="array" ref="${range}">${content}</f>`;
}

/** Excel refuses the whole file over a bad name. */
function namesOf(sheets: SheetInput[]): string[] {
  const taken = new Set<string>();
  return sheets.map((sheet, index) => {
    const name = String(sheet.name ?? `Sheet${index + 1}`);
    if (name.length > MAX_NAME_UNITS || /^$|^'|'$|[:\\/?*[\]\p{Cc}]/u.test(name))
      throw new Error(
        `A sheet cannot be called "${name}". A name has 1 to ${MAX_NAME_UNITS} characters, none of : \\ / ? * [ ], and no ' at either end.`,
      );
    if (taken.has(name.toLowerCase())) throw new Error(`Two sheets are called "${name}".`);
    taken.add(name.toLowerCase());
    return name;
  });
}

function stringOf(text: string): string {
  return escaped(encodeText(text));
}
