/** `xml`. */

import type * as Api from "moltbot";
import { bodyOf, callForJson, checkOptions } from "./natives.ts";

const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SHAPE = "An element is { name, attributes, children }.";
const NAME = /^[\p{L}_:][\p{L}\p{M}\p{N}_:.\u00b7-]*$/u;
// biome-ignore lint/suspicious/noControlCharactersInRegex: XML forbids most of them.
const IN_TEXT = /[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]/g;
// biome-ignore lint/suspicious/noControlCharactersInRegex: and a reader turns the rest into spaces here.
const IN_ATTRIBUTE = /[&<>"\x00-\x1f\ufffe\uffff]/g;
const ESCAPES: Record<string, string> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&quot;",
  "\t": "&#9;",
  "\n": "&#10;",
  "\r": "&#13;",
};

export const xml: typeof Api.xml = {
  parse: (content) => callForJson("xml.parse", "parseXml", typeof content === "string", bodyOf(content)),
  stringify(root, options = {}) {
    checkOptions("xml.stringify", options, ["declaration"]);
    const parts = options.declaration === false ? [] : [DECLARATION];
    write(root, parts, new Set());
    return parts.join("");
  },
  findAll: (root, name) => collect(root, name, [], Infinity),
  find: (root, name) => collect(root, name, [], 1)[0],
  text: (node) => (typeof node === "object" ? node.children.map(xml.text).join("") : (node ?? "")),
};

function collect(parent: Api.XmlElement, name: string, found: Api.XmlElement[], most: number) {
  for (const child of parent.children) {
    if (found.length === most) break;
    if (typeof child === "string") continue;
    if (child.name === name) found.push(child);
    collect(child, name, found, most);
  }
  return found;
}

/** `names` holds those that have been checked, as a document repeats a few. */
function write(element: Api.XmlInput, parts: string[], names: Set<string>) {
  const { name, attributes, children = [] } = element;
  let tag = `<${checked(name, names)}`;
  const { attrs, text } = element as { attrs?: object; text?: unknown };
  if ((attrs && !attributes && Object.keys(attrs).length > 0) || (text && !element.children))
    throw new TypeError(`xml.stringify: <${name}> would lose its attrs or text. ${SHAPE}`);
  for (const key in attributes) {
    const value = attributes[key];
    if (value === undefined || value === null) continue;
    tag += ` ${checked(key, names)}="${String(value).replace(IN_ATTRIBUTE, escaped)}"`;
  }
  parts.push(children.length === 0 ? `${tag}/>` : `${tag}>`);
  for (const child of children) {
    if (child === undefined || child === null) continue;
    if (typeof child === "object") write(child, parts, names);
    else parts.push(String(child).replace(IN_TEXT, escaped));
  }
  if (children.length > 0) parts.push(`</${name}>`);
}

function checked(name: string, names: Set<string>): string {
  if (names.has(name)) return name;
  if (typeof name !== "string" || !NAME.test(name))
    throw new TypeError(`xml.stringify: ${JSON.stringify(name)} is no XML name. ${SHAPE}`);
  names.add(name);
  return name;
}

function escaped(character: string): string {
  if (character in ESCAPES) return ESCAPES[character];
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  throw new TypeError(`xml.stringify: XML cannot hold the character U+${code}. Remove it from the text.`);
}
