import { localeTable } from "./cldr.ts";
import { type Locales, resolveLocale, supportedLocalesOf } from "./locale.ts";
import { Options, type RawOptions } from "./options.ts";
import { join, literal, type Part } from "./parts.ts";

const CLDR_TYPES = { conjunction: "standard", disjunction: "or", unit: "unit" };

export class ListFormat {
  static supportedLocalesOf = supportedLocalesOf;
  readonly #locale;
  readonly #type;
  readonly #style;

  constructor(locales?: Locales, raw?: RawOptions) {
    const options = new Options("ListFormat", raw);
    this.#locale = resolveLocale(locales);
    this.#type = options.pick("type", ["conjunction", "disjunction", "unit"]);
    this.#style = options.pick("style", ["long", "short", "narrow"]);
  }

  format(list?: Iterable<unknown>): string {
    return join(this.formatToParts(list));
  }

  formatToParts(list: Iterable<unknown> = []): Part[] {
    const width = this.#style === "long" ? "" : `-${this.#style}`;
    const patterns = localeTable(this.#locale.id, "lists")[
      `listPattern-type-${CLDR_TYPES[this.#type]}${width}`
    ];
    const items = [...list];
    return items.flatMap((value, i) => {
      if (typeof value !== "string") throw new TypeError(`Iterable yielded ${value} which is not a string`);
      const element = { type: "element", value };
      if (i === 0) return [element];
      const place = items.length === 2 ? "2" : i === 1 ? "start" : i === items.length - 1 ? "end" : "middle";
      // In every locale that has tables, a pattern has text only between its two items.
      const between = patterns[place].slice("{0}".length, -"{1}".length);
      const joint = this.#locale.language === "es" ? spanishJoint(between, value) : between;
      return joint ? [literal(joint), element] : [element];
    });
  }

  resolvedOptions() {
    return { locale: this.#locale.name, type: this.#type, style: this.#style };
  }
}

/** Spanish changes "y" and "o" before a word that starts with the same sound. */
function spanishJoint(joint: string, next: string): string {
  if (joint === " y " && /^(i|hi(?![ae]))/i.test(next)) return " e ";
  if (joint === " o " && /^(h?o|8|11( |$))/i.test(next)) return " u ";
  return joint;
}
