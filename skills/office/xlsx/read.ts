// From a workbook to rows of cells.

import { type XmlElement, xml } from "moltbot";
import { attribute, child, children, localName, siblings } from "../markup.ts";
import { refuseUnknownKeys } from "../options.ts";
import { Package } from "../package.ts";
import { type Cell, columnIndex, type Detailed, decodeText, MAX_COLUMNS, MAX_ROWS } from "./cells.ts";
import { BUILT_IN_FORMATS, type Epoch, fromSerial, isDateFormat, isLocalDateFormat } from "./dates.ts";
import { looksLikeArray, shifted } from "./formulas.ts";

export interface Sheet {
  name: string;
  rows: Cell[][];
  hidden?: boolean;
}

interface Style {
  format?: string;
  isDate: boolean;
  isBold: boolean;
}

interface Workbook {
  strings: string[];
  styles: Style[];
  epoch: Epoch;
  isDetailed: boolean;
}

export function readWorkbook(file: string | Uint8Array, options: { detailed?: boolean } = {}): Sheet[] {
  refuseUnknownKeys(options, ["detailed"], "xlsx.read");
  const parts = new Package(file, ".xlsx", "workbook");
  const workbook: Workbook = {
    strings: Array.from(siblings(parts.related("sharedStrings") ?? "", "si"), textOf),
    styles: stylesOf(parts.relatedTree("styles")),
    epoch: isTrue(attribute(child(parts.root, "workbookPr"), "date1904")) ? 1904 : 1900,
    isDetailed: options.detailed ?? false,
  };
  const relationships = parts.relationships(parts.main);
  return children(child(parts.root, "sheets")).flatMap((sheet) => {
    const part = relationships.find(({ id }) => id === attribute(sheet, "id"));
    // A chart can be a sheet too.
    if (part?.type !== "worksheet") return [];
    const { name, state = "visible" } = sheet.attributes;
    const rows = new SheetReader(workbook).read(parts.text(part.target));
    return [{ name: decodeText(name), rows, ...(state === "visible" ? {} : { hidden: true }) }];
  });
}

class SheetReader {
  #workbook: Workbook;
  /** By their index, with the cell that each is written for. */
  #shared = new Map<string, { formula: string; row: number; column: number }>();

  constructor(workbook: Workbook) {
    this.#workbook = workbook;
  }

  /** A file may leave out rows and cells that are empty, and the addresses of those that follow on. */
  read(text: string): Cell[][] {
    const rows: Cell[][] = [];
    let row = -1;
    for (const rowElement of siblings(text, "row")) {
      row = Number(rowElement.attributes.r ?? row + 2) - 1;
      const cells: Cell[] = [];
      let column = -1;
      for (const element of rowElement.children) {
        if (typeof element === "string") continue;
        column = element.attributes.r ? columnIndex(element.attributes.r) : column + 1;
        const cell = this.#cell(element, row, column);
        if (cell === null) continue;
        if (!(row < MAX_ROWS && column < MAX_COLUMNS)) throw new Error("A cell lies outside its sheet.");
        while (cells.length < column) cells.push(null);
        cells[column] = cell;
      }
      if (cells.length === 0) continue;
      while (rows.length < row) rows.push([]);
      rows[row] = cells;
    }
    return rows;
  }

  #cell(element: XmlElement, row: number, column: number): Cell {
    let content: string | undefined;
    let formula: XmlElement | undefined;
    for (const node of element.children) {
      if (typeof node === "string") continue;
      const name = localName(node);
      if (name === "v") content = node.children.join("");
      else if (name === "is") content = textOf(node);
      else if (name === "f") formula = node;
    }
    const { styles, isDetailed } = this.#workbook;
    const style: Style | undefined = styles[Number(element.attributes.s ?? 0)];
    const cell = content === undefined ? {} : this.#content(content, element.attributes.t, style);
    const result = cell.value ?? cell.date ?? cell.error ?? null;
    // Showing a formula that was never calculated as an empty cell would mislead.
    if (formula && (isDetailed || result === null)) cell.formula = this.#formula(formula, row, column);
    else if (formula?.attributes.ref) this.#formula(formula, row, column);
    if (result === null && !cell.formula) return null;
    if (!isDetailed) return result ?? cell;
    if (formula?.attributes.t === "array") {
      const range = formula.attributes.ref ?? "";
      const [first, last = first] = range.split(":");
      cell.array = first === last || range;
    } else if (cell.formula && looksLikeArray(cell.formula)) cell.array = false;
    if (style?.format) cell.format = style.format;
    if (style?.isBold) cell.bold = true;
    return cell.value !== undefined && Object.keys(cell).length === 1 ? cell.value : cell;
  }

  #content(text: string, type: string | undefined, style: Style | undefined): Detailed {
    if (type === "inlineStr") return { value: text };
    if (type === "str") return { value: decodeText(text) };
    if (text.trim() === "") return {};
    if (type === "s") return { value: this.#workbook.strings[Number(text)] };
    if (type === "b") return { value: isTrue(text) };
    if (type === "e") return { error: text };
    if (type === "d") return { date: text.replace(/^T|(T00:00:00(\.0+)?)?Z?$/g, "") };
    const value = Number(text);
    const date = style?.isDate && fromSerial(value, this.#workbook.epoch, style.format);
    return date ? { date } : { value };
  }

  #formula(element: XmlElement, row: number, column: number): string {
    const formula = decodeText(xml.text(element));
    const { t: type, si: index } = element.attributes;
    if (type !== "shared") return formula;
    if (formula) this.#shared.set(index, { formula, row, column });
    const first = this.#shared.get(index);
    return first ? shifted(first.formula, row - first.row, column - first.column) : formula;
  }
}

/** Of a plain or a rich string. Its phonetic guides are not part of it. */
function textOf(item: XmlElement): string {
  let text = "";
  for (const node of item.children) {
    if (typeof node === "string") continue;
    const name = localName(node);
    if (name === "t") text += decodeText(node.children.join(""));
    else if (name === "r") text += textOf(node);
  }
  return text;
}

function stylesOf(root: XmlElement | undefined): Style[] {
  const custom = new Map(
    children(child(root, "numFmts")).map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]),
  );
  const fonts = children(child(root, "fonts"));
  return children(child(root, "cellXfs")).map(({ attributes: { numFmtId, fontId } }) => {
    const code = custom.get(numFmtId) ?? BUILT_IN_FORMATS[Number(numFmtId)];
    const format = code?.toLowerCase() === "general" ? undefined : code;
    const bold = child(fonts[Number(fontId)], "b");
    const isBold = bold !== undefined && isTrue(bold.attributes.val ?? "1");
    const isDate = code === undefined ? isLocalDateFormat(Number(numFmtId)) : isDateFormat(code);
    return { format, isDate, isBold };
  });
}

function isTrue(text: string | undefined): boolean {
  return text === "1" || text === "true";
}
