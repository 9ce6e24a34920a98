// Reading and writing XML. Elements are found by their local names, as each producer chooses its own prefixes.

import { type XmlElement, xml } from "moltbot";

/** About how much of a long part is a tree at one time. */
const CHUNK_CHARS = 1 << 18;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
/** What XML 1.0 cannot hold even as a reference. With the `u` flag, only lone surrogates are in that range. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are its subject
export const ILLEGAL = /[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]/gu;

type Parent = XmlElement | undefined;

export function localName({ name }: XmlElement): string {
  return name.slice(name.indexOf(":") + 1);
}

/** The child elements, or those of one name. */
export function children(parent: Parent, name?: string): XmlElement[] {
  const isWanted = (node: XmlElement | string): node is XmlElement =>
    typeof node !== "string" && (name === undefined || localName(node) === name);
  return parent?.children.filter(isWanted) ?? [];
}

/** The first element at the end of a path of names. */
export function child(parent: Parent, ...path: string[]): Parent {
  return path.reduce((element, name) => children(element, name)[0], parent);
}

export function attribute(element: Parent, name: string): string | undefined {
  for (const key in element?.attributes) {
    if (key === name || key.endsWith(`:${name}`)) return element.attributes[key];
  }
  return undefined;
}

/** Each of a long run of sibling elements. As one tree, a large sheet would not fit a program's memory. */
export function* siblings(text: string, name: string): Generator<XmlElement> {
  const opening = new RegExp(`<((?:[\\w.-]+:)?${name})[\\s/>]`).exec(text);
  if (!opening) return;
  const closing = `</${opening[1]}>`;
  const last = text.lastIndexOf(closing);
  for (let start = opening.index; start < last; ) {
    const end = text.indexOf(closing, Math.min(start + CHUNK_CHARS, last)) + closing.length;
    yield* children(xml.parse(`<chunk>${text.slice(start, end)}</chunk>`), name);
    start = end;
  }
}

/** For content and attributes alike. Characters that XML cannot hold are dropped. */
export function escaped(text: string): string {
  return text.replace(ILLEGAL, "").replace(/[&<>"]/g, (character) => ENTITIES[character]);
}
