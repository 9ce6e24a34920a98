// From a document's body to Markdown, with tracked changes as if accepted.

import { type XmlElement, xml } from "moltbot";
import { attribute, child, children, localName } from "../markup.ts";
import { Package } from "../package.ts";
import { Formatting, type ListItem, setting } from "./formatting.ts";
import { asParagraph, fenceFor, markdownOf, type Span } from "./spans.ts";

/** Deleted text, the second copy of a drawing, and the guide above ruby text. */
const SKIPPED = new Set(["pPr", "rPr", "del", "moveFrom", "Fallback", "rt"]);
const CHARACTERS = new Map(Object.entries({ tab: "\t", br: "\n", cr: "\n", noBreakHyphen: "-" }));
const ALIGNMENTS: Record<string, string> = { center: ":---:", right: "---:", end: "---:" };
/** Word's limit. */
const MAX_COLUMNS = 63;

interface Block {
  text: string;
  item?: ListItem;
}

export function readDocument(file: string | Uint8Array): string {
  const parts = new Package(file, ".docx", "document");
  const reader = new Reader(parts);
  const blocks = reader.blocks(child(parts.root, "body"));
  return `${joined([...blocks, ...reader.notes])}\n`;
}

class Reader {
  /** The footnotes and endnotes that have been referred to. */
  readonly notes: Block[] = [];
  #formatting: Formatting;
  #links: Map<string | undefined, string>;
  #unreadNotes = new Map<string, XmlElement>();

  constructor(parts: Package) {
    this.#formatting = new Formatting(parts.relatedTree("styles"), parts.relatedTree("numbering"));
    this.#links = new Map(parts.relationships(parts.main).map(({ id, target }) => [id, target]));
    for (const note of ["footnotes", "endnotes"].flatMap((type) => children(parts.relatedTree(type)))) {
      this.#unreadNotes.set(`${localName(note)}Reference ${attribute(note, "id")}`, note);
    }
  }

  blocks(parent: XmlElement | undefined): Block[] {
    return within(parent, "p", "tbl")
      .map((element) => (localName(element) === "p" ? this.#paragraph(element) : this.#table(element)))
      .filter(({ text }) => text !== "");
  }

  #paragraph(element: XmlElement): Block {
    const properties = child(element, "pPr");
    const spans = this.#spans(element, {});
    const style = this.#formatting.styleName(properties, "pStyle");
    if (style.includes("preformatted")) {
      const code = spans.map(({ text }) => text).join("");
      return { text: code && [fenceFor(code, 3), code, fenceFor(code, 3)].join("\n") };
    }
    const level = this.#formatting.headingLevel(properties);
    const item = this.#formatting.nextItem(properties);
    if (level) {
      const title = markdownOf(unbolded(spans)).replaceAll("\n", " ").trim();
      return { text: title && `${"#".repeat(level)} ${title}` };
    }
    const text = asParagraph(markdownOf(spans)).replace(/^\n+|\n+$/g, "");
    return { text: text && /^(intense )?quot/.test(style) ? text.replace(/^/gm, "> ") : text, item };
  }

  #spans(parent: XmlElement, look: Omit<Span, "text">): Span[] {
    return children(parent).flatMap((element) => {
      const name = localName(element);
      if (SKIPPED.has(name)) return [];
      if (name === "r") return this.#run(element, look);
      if (name === "hyperlink")
        return this.#spans(element, { link: this.#links.get(attribute(element, "id")) });
      // A paragraph within a paragraph is in a text box.
      if (name === "p") return [{ text: "\n" }, ...this.#spans(element, {}), { text: "\n" }];
      const text = name === "t" ? xml.text(element) : (CHARACTERS.get(name) ?? this.#note(name, element));
      return text ? [{ ...look, text }] : this.#spans(element, look);
    });
  }

  #run(element: XmlElement, { link }: Omit<Span, "text">): Span[] {
    const properties = child(element, "rPr");
    if (!properties?.children.length) return this.#spans(element, { link });
    const isOn = (name: string) => this.#formatting.isOn(properties, name);
    if (isOn("vanish")) return [];
    // A note's mark is raised already.
    const script = child(element, "t") && this.#formatting.script(properties);
    const code = /code|source text/.test(this.#formatting.styleName(properties, "rStyle"));
    const struck = isOn("strike") || isOn("dstrike");
    return this.#spans(element, { link, code, script, struck, bold: isOn("b"), italic: isOn("i") });
  }

  /** The mark of the note that `element` refers to, if it does. */
  #note(name: string, element: XmlElement): string | undefined {
    const key = `${name} ${attribute(element, "id")}`;
    const note = this.#unreadNotes.get(key);
    if (!note) return undefined;
    this.#unreadNotes.delete(key);
    const text = joined(this.blocks(note));
    const mark = `[^${this.notes.length + 1}]`;
    this.notes.push({ text: `${mark} ${text}` });
    return mark;
  }

  /** Markdown has no merged cells, so the text stands in the first and the others are empty. */
  #table(element: XmlElement): Block {
    const alignments: string[] = [];
    const rows = within(element, "tr")
      .filter((row) => !child(row, "trPr", "del"))
      .map((row, index) => {
        const cells = blanks(setting(child(row, "trPr"), "gridBefore"));
        for (const cell of within(row, "tc")) {
          alignments[cells.length] = ALIGNMENTS[setting(child(cell, "p", "pPr"), "jc") ?? ""];
          cells.push(
            this.#cell(cell, index === 0),
            ...blanks(setting(child(cell, "tcPr"), "gridSpan")).slice(1),
          );
        }
        return cells;
      });
    const width = rows.reduce((widest, cells) => Math.max(widest, cells.length), 0);
    if (width === 0) return { text: "" };
    const line = (cells: string[], filler: string) =>
      `| ${Array.from({ length: width }, (_, at) => cells[at] ?? filler).join(" | ")} |`;
    const [header, ...body] = rows.map((cells) => line(cells, ""));
    return { text: [header, line(alignments, "---"), ...body].join("\n") };
  }

  #cell(element: XmlElement, isHeader: boolean): string {
    const lines = within(element, "p").map((paragraph) => {
      const spans = this.#spans(paragraph, {});
      return markdownOf(isHeader ? unbolded(spans) : spans);
    });
    return lines.join("\n").trim().replaceAll("|", "\\|").replaceAll("\n", "<br>");
  }
}

/** The elements of these names, through whatever wraps them, such as content controls. */
function within(parent: XmlElement | undefined, ...names: string[]): XmlElement[] {
  return children(parent).flatMap((element) => {
    const name = localName(element);
    if (names.includes(name)) return [element];
    return SKIPPED.has(name) ? [] : within(element, ...names);
  });
}

/** Headings and header rows are bold by themselves. */
function unbolded(spans: Span[]): Span[] {
  return spans.map((span) => ({ ...span, bold: false }));
}

function blanks(count: string | undefined): string[] {
  return Array.from({ length: Math.min(Number(count ?? 0), MAX_COLUMNS) }, () => "");
}

function joined(blocks: Block[]): string {
  /** The items that the next may lie in, each with the column at which its text starts. */
  let open: { item: ListItem; column: number }[] = [];
  const lines = blocks.map(({ text, item }) => {
    if (!item) {
      open = [];
      return `\n${text}`;
    }
    const outermost = open[0]?.item;
    open = open.filter((above) => above.item.level < item.level);
    const startsList = open.length === 0 && outermost?.list !== item.list;
    const marker =
      " ".repeat(open.at(-1)?.column ?? 0) + (item.number === undefined ? "- " : `${item.number}. `);
    open.push({ item, column: marker.length });
    return (startsList ? "\n" : "") + marker + text.replaceAll("\n", `\n${" ".repeat(marker.length)}`);
  });
  return lines.join("\n").trimStart();
}
