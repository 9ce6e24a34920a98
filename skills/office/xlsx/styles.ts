// The styles part of a workbook that is being written.

import { escaped } from "../markup.ts";

export const NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
/** The numbers below this are those of built-in formats. */
const FIRST_CUSTOM_FORMAT = 164;

export class Styles {
  #formats = new Map<string, number>();
  /** Each style's element, with its index. */
  #styles = new Map<string, number>();

  constructor() {
    this.indexOf(undefined, false, false);
  }

  indexOf(format: string | undefined, isBold: boolean, wraps: boolean): number {
    const id = format ? FIRST_CUSTOM_FORMAT + intern(this.#formats, format) : 0;
    const alignment = wraps ? ' applyAlignment="1"><alignment wrapText="1"/></xf>' : "/>";
    return intern(
      this.#styles,
      `<xf numFmtId="${id}" fontId="${Number(isBold)}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"${alignment}`,
    );
  }

  toXml(): string {
    const formats = Array.from(
      this.#formats,
      ([code, index]) => `<numFmt numFmtId="${FIRST_CUSTOM_FORMAT + index}" formatCode="${escaped(code)}"/>`,
    );
    const font = '<sz val="11"/><name val="Calibri"/><family val="2"/>';
    return [
      `<styleSheet xmlns="${NAMESPACE}">`,
      list("numFmts", formats),
      list("fonts", [`<font>${font}</font>`, `<font><b/>${font}</font>`]),
      // Excel takes the first two fills to be these, whatever a file says.
      list(
        "fills",
        ["none", "gray125"].map((pattern) => `<fill><patternFill patternType="${pattern}"/></fill>`),
      ),
      list("borders", ["<border><left/><right/><top/><bottom/><diagonal/></border>"]),
      list("cellStyleXfs", ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>']),
      list("cellXfs", [...this.#styles.keys()]),
      list("cellStyles", ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']),
      "</styleSheet>",
    ].join("");
  }
}

/** The number of `key` in order of first use. */
export function intern(table: Map<string, number>, key: string): number {
  const index = table.get(key) ?? table.size;
  if (index === table.size) table.set(key, index);
  return index;
}

function list(name: string, items: string[]): string {
  return items.length > 0 ? `<${name} count="${items.length}">${items.join("")}</${name}>` : "";
}
