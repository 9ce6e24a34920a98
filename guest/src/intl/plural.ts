import { native } from "../host.ts";
import type { Names } from "./cldr.ts";
import { type Locales, resolveLocale, supportedLocalesOf, unsupported } from "./locale.ts";
import { toDecimal } from "./number/decimal.ts";
import { type Digits, readDigits, reportDigits, show } from "./number/digits.ts";
import { defined, Options, type RawOptions } from "./options.ts";

/** The plural category of a number as it is shown: in English "1" is `one`, and "1.0" is `other`. */
export function category(locale: string, integer: string, fraction: string, ordinal = false): string {
  const number = fraction ? `${integer}.${fraction}` : integer;
  return native<string>("intl.plural", { locale, ordinal, number }).value;
}

/** The entry `prefix-count-category` of a CLDR table, which may hold only `other`. */
export function counted(table: Names, prefix: string, count: string): string {
  return table[`${prefix}-count-${count}`] ?? table[`${prefix}-count-other`];
}

export class PluralRules {
  static supportedLocalesOf = supportedLocalesOf;
  readonly #locale;
  readonly #type;
  readonly #digits: Digits;

  constructor(locales?: Locales, raw?: RawOptions) {
    const options = new Options("PluralRules", raw);
    this.#locale = resolveLocale(locales);
    this.#type = options.pick("type", ["cardinal", "ordinal"]);
    this.#digits = readDigits(options, 0, 3, false);
  }

  select(value: unknown): string {
    const number = Number(value);
    if (!Number.isFinite(number)) return "other";
    const { integer, fraction } = show(toDecimal(String(number)), this.#digits);
    return category(this.#locale.id, integer, fraction, this.#type === "ordinal");
  }

  selectRange(): never {
    throw unsupported("PluralRules.selectRange", "select() on the end of the range");
  }

  resolvedOptions() {
    const rules = { locale: this.#locale.id, ordinal: this.#type === "ordinal" };
    return defined({
      locale: this.#locale.name,
      type: this.#type,
      ...reportDigits(this.#digits),
      pluralCategories: native<string[]>("intl.pluralCategories", rules).value,
    });
  }
}
