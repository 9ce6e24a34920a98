// What a document's styles and list definitions make of a paragraph or a run.

import type { XmlElement } from "moltbot";
import { attribute, child, children } from "../markup.ts";
import { LEVELS } from "./definitions.ts";

type Element = XmlElement | undefined;

/** Longer than any real chain of styles, and the end of one that is a circle. */
const MAX_ANCESTORS = 20;
/** In half points. LibreOffice may save a superscript as raised text, and less than this only tidies a line. */
const LEAST_RISE = 6;

export interface ListItem {
  level: number;
  /** Nothing for a bullet. */
  number?: number;
  /** Items of one list have the same. */
  list: string;
}

export class Formatting {
  #styles: Map<string | undefined, XmlElement>;
  #numberings: Map<string | undefined, XmlElement>;
  #definitions: Map<string | undefined, XmlElement>;
  /** The last number at each level of each list. */
  #counters = new Map<string, number[]>();
  /** The levels of numberings that have had an item. */
  #begun = new Set<string>();

  constructor(styles: Element, numbering: Element) {
    const index = (parent: Element, name: string, key: string) =>
      new Map(children(parent, name).map((element) => [attribute(element, key), element]));
    this.#styles = index(styles, "style", "styleId");
    this.#numberings = index(numbering, "num", "numId");
    this.#definitions = index(numbering, "abstractNum", "abstractNumId");
  }

  /** In lower case. Unlike its id, a built-in style's name is the same in every language. */
  styleName(properties: Element, kind: "pStyle" | "rStyle"): string {
    return setting(this.#styles.get(setting(properties, kind)), "name")?.toLowerCase() ?? "";
  }

  /** From 1. */
  headingLevel(properties: Element): number | undefined {
    const name = this.styleName(properties, "pStyle");
    if (name === "title") return 1;
    const outline = attribute(this.#inherited(properties, "p", "outlineLvl"), "val");
    // Outline level 9 is body text.
    const level = Number(/^heading (\d)$/.exec(name)?.[1] ?? Number(outline) + 1);
    return level <= 9 ? Math.min(level, 6) : undefined;
  }

  /** Whether a run, or its character style, has a property such as `b`. */
  isOn(properties: Element, name: string): boolean {
    const element = this.#inherited(properties, "r", name);
    return element !== undefined && !["0", "false", "off"].includes(attribute(element, "val") ?? "");
  }

  script(properties: Element): "sup" | "sub" | undefined {
    const alignment = attribute(this.#inherited(properties, "r", "vertAlign"), "val");
    if (alignment === "subscript") return "sub";
    const isRaised = Number(setting(properties, "position")) >= LEAST_RISE;
    return alignment === "superscript" || isRaised ? "sup" : undefined;
  }

  /** Counts the paragraph, if it is in a list. */
  nextItem(properties: Element): ListItem | undefined {
    const membership = this.#inherited(properties, "p", "numPr");
    const id = setting(membership, "numId");
    const numbering = this.#numberings.get(id);
    // Numberings of one definition count together, though each may start afresh at its first item.
    const list = setting(numbering, "abstractNumId");
    if (!list) return undefined;
    const level = Math.min(Number(setting(membership, "ilvl")) || 0, LEVELS - 1);
    const atLevel = (parent: Element, name: string) =>
      children(parent, name).find((element) => Number(attribute(element, "ilvl")) === level);
    const override = atLevel(numbering, "lvlOverride");
    const definition = child(override, "lvl") ?? atLevel(this.#definitions.get(list), "lvl");
    const format = setting(definition, "numFmt") ?? "bullet";
    if (format === "none") return undefined;

    const counters = this.#counters.get(list)?.slice(0, level + 1) ?? [];
    const restart = this.#begun.has(`${id} ${level}`) ? undefined : setting(override, "startOverride");
    const next = level in counters ? counters[level] + 1 : (setting(definition, "start") ?? 1);
    counters[level] = Number(restart ?? next);
    this.#begun.add(`${id} ${level}`);
    this.#counters.set(list, counters);
    return { list, level, number: format === "bullet" ? undefined : counters[level] };
  }

  #inherited(properties: Element, kind: "p" | "r", name: string): Element {
    let found = child(properties, name);
    let style = found ? undefined : this.#styles.get(setting(properties, `${kind}Style`));
    for (let step = 0; style && !found && step < MAX_ANCESTORS; step++) {
      found = child(style, `${kind}Pr`, name);
      style = this.#styles.get(setting(style, "basedOn"));
    }
    return found;
  }
}

/** The `val` of a child. */
export function setting(parent: Element, name: string): string | undefined {
  return attribute(child(parent, name), "val");
}
