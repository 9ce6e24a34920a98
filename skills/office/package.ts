// The container of both formats: a zip of XML parts, which find each other by relationships (ECMA-376 Part 2).

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type XmlElement, xml, zip } from "moltbot";
import { children, escaped } from "./markup.ts";

export const RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE = "http://schemas.openxmlformats.org/package/2006";
const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';

export interface Relationship {
  id: string;
  /** The last word of its type, which the strict and the transitional schemas share. */
  type: string;
  /** A part's name, or an address outside the package. */
  target: string;
}

export class Package {
  /** By their names in lower case, from `/`. */
  #parts = new Map<string, Uint8Array>();
  #label: string;
  readonly main: string;
  readonly root: XmlElement;

  /** `rootName` is the main part's root element, which tells a workbook from a document. */
  constructor(file: string | Uint8Array, extension: string, rootName: string) {
    this.#label = typeof file === "string" ? file : "The file";
    const bytes = typeof file === "string" ? readFileSync(file) : file;
    const refuse = (why: string) => new Error(`${this.#label} is not a ${extension} file: ${why}.`);
    if (bytes[0] === 0xd0 && bytes[1] === 0xcf)
      throw refuse(
        "it has a password, or is in the older binary format. Ask for a copy saved without either",
      );
    if (bytes[0] !== 0x50 || bytes[1] !== 0x4b)
      throw refuse("it is no zip archive. It may be CSV, HTML or other text under that name");
    for (const [name, content] of Object.entries(zip.unpack(bytes))) {
      this.#parts.set(resolve("/", name.replaceAll("\\", "/")).toLowerCase(), content);
    }
    const main = this.relationships("/").find(({ type }) => type === "officeDocument")?.target;
    if (!main) throw refuse("it is another kind of zip archive, such as .odt or .ods");
    this.main = main;
    this.root = xml.parse(this.#bytes(main));
    if (!this.root.name.endsWith(rootName)) throw refuse(`its main part is ${main}`);
  }

  relationships(part: string): Relationship[] {
    const list = this.#parts.get(resolve(dirname(part), "_rels", `${basename(part)}.rels`).toLowerCase());
    return children(list && xml.parse(list)).map(({ attributes: { Id, Type, Target, TargetMode } }) => ({
      id: Id,
      type: basename(Type),
      target: TargetMode === "External" ? Target : resolve(dirname(part), Target),
    }));
  }

  /** The main part's companion of this type, such as its styles, or else nothing. */
  related(type: string): string | undefined {
    const target = this.relationships(this.main).find((relationship) => relationship.type === type)?.target;
    return target && this.#parts.has(target.toLowerCase()) ? this.text(target) : undefined;
  }

  relatedTree(type: string): XmlElement | undefined {
    const text = this.related(type);
    return text ? xml.parse(text) : undefined;
  }

  text(part: string): string {
    return new TextDecoder().decode(this.#bytes(part));
  }

  #bytes(part: string): Uint8Array {
    const bytes = this.#parts.get(part.toLowerCase());
    if (!bytes) throw new Error(`${this.#label} is damaged: its part ${part} is missing.`);
    return bytes;
  }
}

export interface Part {
  /** Within the package's one folder. */
  name: string;
  /** The word that both its content type and its relationship are made from. */
  type: string;
  content: string;
}

export interface Contents {
  folder: string;
  family: "wordprocessingml" | "spreadsheetml";
  main: Part;
  /** The main part knows them as `rId1` and so on. */
  parts: Part[];
  /** Addresses, which it knows as `link1` and so on. */
  links: string[];
}

export function savePackage(path: string, { folder, family, main, parts, links }: Contents): void {
  const all = [main, ...parts];
  const overrides = all.map(
    ({ name, type }) =>
      `<Override PartName="/${folder}/${name}" ContentType="application/vnd.openxmlformats-officedocument.${family}.${type}+xml"/>`,
  );
  const files = [
    [
      "[Content_Types].xml",
      `<Types xmlns="${PACKAGE}/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>${overrides.join("")}</Types>`,
    ],
    [
      "_rels/.rels",
      relationshipList([{ id: "rId1", type: "officeDocument", target: `${folder}/${main.name}` }]),
    ],
    [
      `${folder}/_rels/${main.name}.rels`,
      relationshipList([
        ...parts.map(({ name, type }, index) => ({ id: `rId${index + 1}`, type, target: name })),
        ...links.map((target, index) => ({ id: `link${index + 1}`, type: "hyperlink", target })),
      ]),
    ],
    ...all.map(({ name, content }) => [`${folder}/${name}`, content]),
  ];
  const archive = zip.pack(Object.fromEntries(files.map(([name, content]) => [name, DECLARATION + content])));
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, archive);
}

function relationshipList(relationships: Relationship[]): string {
  const items = relationships.map(({ id, type, target }) => {
    const mode = type === "hyperlink" ? ' TargetMode="External"' : "";
    return `<Relationship Id="${id}" Type="${RELATIONSHIPS}/${type}" Target="${escaped(target)}"${mode}/>`;
  });
  return `<Relationships xmlns="${PACKAGE}/relationships">${items.join("")}</Relationships>`;
}
