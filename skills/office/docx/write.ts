// From Markdown to a document.

import type { MarkedToken, Token, Tokens } from "marked";
import { htmlToText } from "moltbot";
import { escaped } from "../markup.ts";
import { refuseUnknownKeys } from "../options.ts";
import { RELATIONSHIPS, savePackage } from "../package.ts";
import { INDENT, LEVELS, type List, NAMESPACE, numberingXml, settingsXml, stylesXml } from "./definitions.ts";
import { parseMarkdown } from "./markdown.ts";

/** Width and height. */
const PAPERS = { a4: [11_906, 16_838], letter: [12_240, 15_840] };
const MARGIN = 1440;
const RULE = '<w:pBdr><w:bottom w:val="single" w:sz="6" w:space="1" w:color="999999"/></w:pBdr>';

interface Look {
  style?: string;
  bold?: boolean;
  italic?: boolean;
  struck?: boolean;
  script?: "superscript" | "subscript";
}

/** What a block lies in. */
interface Place {
  style?: string;
  /** How many lists are around it. */
  depth: number;
}

export function writeDocument(path: string, markdown: string, options: { paper?: string } = {}): void {
  if (typeof markdown !== "string") throw new TypeError("docx.write takes a path and a string of Markdown.");
  refuseUnknownKeys(options, ["paper"], "docx.write");
  const paper = PAPERS[(options.paper?.toLowerCase() ?? "a4") as keyof typeof PAPERS];
  if (!paper) throw new Error('paper is "a4" or "letter".');
  const [width, height] = paper;
  const writer = new Writer(width - 2 * MARGIN);
  const body = writer.blocks(parseMarkdown(markdown), { depth: 0 }) || "<w:p/>";
  const margins = ["top", "right", "bottom", "left"].map((side) => `w:${side}="${MARGIN}"`).join(" ");
  const section = `<w:sectPr><w:pgSz w:w="${width}" w:h="${height}"/><w:pgMar ${margins} w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>`;
  savePackage(path, {
    folder: "word",
    family: "wordprocessingml",
    main: {
      name: "document.xml",
      type: "document.main",
      content: `<w:document ${NAMESPACE} xmlns:r="${RELATIONSHIPS}"><w:body>${body}${section}</w:body></w:document>`,
    },
    parts: [
      { name: "styles.xml", type: "styles", content: stylesXml() },
      { name: "numbering.xml", type: "numbering", content: numberingXml(writer.lists) },
      { name: "settings.xml", type: "settings", content: settingsXml() },
    ],
    links: writer.links,
  });
}

class Writer {
  readonly lists: List[] = [];
  readonly links: string[] = [];

  constructor(private readonly textWidth: number) {}

  blocks(tokens: Token[], place: Place): string {
    return tokens.map((token) => this.#block(token as MarkedToken, place)).join("");
  }

  #block(token: MarkedToken, place: Place): string {
    const indent = place.depth > 0 ? `<w:ind w:left="${INDENT * place.depth}"/>` : "";
    switch (token.type) {
      case "space":
        return "";
      case "def":
        // `[^1]: Ibid.` is a footnote to its writer, and a link's address to the parser.
        return token.tag.startsWith("^") ? paragraph(place.style, indent, run(token.raw.trimEnd(), {})) : "";
      case "heading":
        return paragraph(`Heading${token.depth}`, "", this.#inline(token.tokens, {}));
      case "list":
        return this.#list(token, place);
      case "table":
        return this.#table(token);
      case "blockquote":
        return this.blocks(token.tokens, { ...place, style: "Quote" });
      case "code":
        return paragraph("HTMLPreformatted", indent, run(token.text, {}));
      case "hr":
        return paragraph(undefined, RULE, "");
      case "html":
        return paragraph(place.style, indent, run(token.text.trimEnd(), {}));
      default:
        return paragraph(place.style, indent, this.#inline([token], {}));
    }
  }

  #list({ ordered, start, items }: Tokens.List, place: Place): string {
    const level = Math.min(place.depth, LEVELS - 1);
    const id = this.lists.push({ isOrdered: ordered, start: start === "" ? 1 : start, level });
    const numbering = `<w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="${id}"/></w:numPr>`;
    const written = items.map(({ tokens }) => {
      const end = tokens.findIndex(({ type }) => type !== "checkbox");
      const count = end + Number(["text", "paragraph"].includes(tokens[end]?.type));
      const first = paragraph("ListParagraph", numbering, this.#inline(tokens.slice(0, count), {}));
      return first + this.blocks(tokens.slice(count), { ...place, depth: level + 1 });
    });
    return written.join("");
  }

  #table({ header, rows, raw }: Tokens.Table): string {
    // The parser drops the cells that have no column.
    const overlong = raw.split("\n").find((line) => filledCells(line) > header.length);
    if (overlong)
      throw new Error(
        `This row has more cells than its table's header; in text, write | as \\|: ${overlong}`,
      );
    const width = Math.floor(this.textWidth / header.length);
    const cell = ({ tokens, align, header }: Tokens.TableCell) => {
      const content = this.#inline(tokens, { bold: header });
      return `<w:tc><w:tcPr><w:tcW w:w="${width}" w:type="dxa"/></w:tcPr>${paragraph("TableText", align ? `<w:jc w:val="${align}"/>` : "", content)}</w:tc>`;
    };
    return [
      '<w:tbl><w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="5000" w:type="pct"/></w:tblPr>',
      `<w:tblGrid>${`<w:gridCol w:w="${width}"/>`.repeat(header.length)}</w:tblGrid>`,
      `<w:tr><w:trPr><w:tblHeader/></w:trPr>${header.map(cell).join("")}</w:tr>`,
      rows.map((cells) => `<w:tr>${cells.map(cell).join("")}</w:tr>`).join(""),
      // Two tables with nothing between them would be one.
      "</w:tbl><w:p/>",
    ].join("");
  }

  #inline(tokens: Token[], look: Look): string {
    let { script } = look;
    const spans = tokens.map((token) => {
      const [tag, closes, name] = (token.type === "html" && /^<(\/?)(su[bp])>$/.exec(token.raw)) || [];
      if (!tag) return this.#span(token as MarkedToken, { ...look, script });
      if (closes) script = look.script;
      else script = name === "sup" ? "superscript" : "subscript";
      return "";
    });
    return spans.join("");
  }

  #span(token: MarkedToken, look: Look): string {
    switch (token.type) {
      case "strong":
        return this.#inline(token.tokens, { ...look, bold: true });
      case "em":
        return this.#inline(token.tokens, { ...look, italic: true });
      case "del":
        return this.#inline(token.tokens, { ...look, struck: true });
      case "codespan":
        return run(token.text, { ...look, style: "HTMLCode" });
      case "link":
        return this.#link(token, look);
      case "br":
        return run("\n", look);
      case "checkbox":
        return run(token.checked ? "☒ " : "☐ ", look);
      case "escape":
        return run(token.text, look);
      case "html":
        return run(/^<br\s*\/?>$/i.test(token.raw) ? "\n" : token.raw, look);
      case "paragraph":
      case "text":
        return token.tokens ? this.#inline(token.tokens, look) : run(decodeEntities(token.text), look);
      default:
        return run(token.raw, look);
    }
  }

  /** A link to a file or a share could start a program, so only those of the web and mail are live. */
  #link({ href, tokens, raw }: Tokens.Link, look: Look): string {
    if (!/^(https?|mailto):/i.test(href)) return run(raw, look);
    const id = this.links.push(href.replaceAll("&amp;", "&").replaceAll(" ", "%20"));
    return `<w:hyperlink r:id="link${id}">${this.#inline(tokens, { ...look, style: "Hyperlink" })}</w:hyperlink>`;
  }
}

function paragraph(style: string | undefined, properties: string, runs: string): string {
  return `<w:p><w:pPr>${style ? `<w:pStyle w:val="${style}"/>` : ""}${properties}</w:pPr>${runs}</w:p>`;
}

function run(text: string, { style, bold, italic, struck, script }: Look): string {
  // The schema fixes their order.
  const properties = [
    style && `<w:rStyle w:val="${style}"/>`,
    bold && "<w:b/>",
    italic && "<w:i/>",
    struck && "<w:strike/>",
    script && `<w:vertAlign w:val="${script}"/>`,
  ];
  const content = escaped(text).replace(/[^\t\n]+|[\t\n]/g, (part) => {
    if (part === "\t") return "<w:tab/>";
    return part === "\n" ? "<w:br/>" : `<w:t xml:space="preserve">${part}</w:t>`;
  });
  return `<w:r><w:rPr>${properties.filter(Boolean).join("")}</w:rPr>${content}</w:r>`;
}

function decodeEntities(text: string): string {
  // The brackets keep a space from being trimmed.
  return text.replace(/&[a-z][a-z\d]{1,31};/gi, (entity) => htmlToText(`[${entity}]`).trim().slice(1, -1));
}

/** How many cells a table's row has, up to its last that is not empty. */
function filledCells(row: string): number {
  const cells = row.replace(/\\./g, "x").trim().replace(/^\|/, "").split("|");
  return cells.findLastIndex((cell) => cell.trim() !== "") + 1;
}
