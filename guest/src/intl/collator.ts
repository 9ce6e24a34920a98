import { native } from "../host.ts";
import { cached } from "./cache.ts";
import { firstLocale, getCanonicalLocales, type Locales } from "./locale.ts";
import { Options, type RawOptions } from "./options.ts";

/** The sort keys that one collator keeps, in characters. */
const MOST_KEPT = 16_000_000;

export const collation = cached((locales, raw) => {
  const { name, language, keywords } = firstLocale(locales);
  const options = new Options("Collator", raw);
  const resolved = {
    locale: name,
    // ICU4X has no rules for searching, and English needs none.
    usage: language === "en" ? options.pick("usage", ["sort", "search"]) : options.only("usage", "sort"),
    sensitivity: options.pick("sensitivity", ["variant", "base", "accent", "case"]),
    ignorePunctuation: options.flag("ignorePunctuation") ?? false,
    collation: options.text("collation") ?? keywords.co ?? "default",
    numeric: options.flag("numeric") ?? keywords.kn === "true",
    caseFirst: options.choice("caseFirst", ["upper", "lower", "false"], keywords.kf),
  };

  // A sort compares each text many times. With sort keys it leaves the engine only once for each.
  const keys = new Map<unknown, string>();
  let kept = 0;
  function keyOf(text: string): string {
    const known = keys.get(text);
    if (known !== undefined) return known;
    const key = native<string>("intl.sortKey", resolved, text).value;
    kept += key.length;
    if (kept > MOST_KEPT) {
      keys.clear();
      kept = 0;
    }
    keys.set(text, key);
    return key;
  }
  function compare(a: unknown, b: unknown): number {
    const left = keys.get(a) ?? keyOf(`${a}`);
    const right = keys.get(b) ?? keyOf(`${b}`);
    return left < right ? -1 : left === right ? 0 : 1;
  }
  return { resolved, compare };
});

export class Collator {
  static supportedLocalesOf = getCanonicalLocales;
  readonly #collation;

  constructor(locales?: Locales, options?: RawOptions) {
    this.#collation = collation(locales, options);
  }

  get compare() {
    return this.#collation.compare;
  }

  resolvedOptions() {
    const { resolved } = this.#collation;
    return { ...resolved, caseFirst: resolved.caseFirst ?? "false" };
  }
}
