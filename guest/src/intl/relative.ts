import { localeTable } from "./cldr.ts";
import { type Locales, resolveLocale, supportedLocalesOf } from "./locale.ts";
import { numberFormatter } from "./number/formatter.ts";
import { Options, type RawOptions } from "./options.ts";
import { fill, join, literal, type Part } from "./parts.ts";
import { counted, PluralRules } from "./plural.ts";

const UNIT = /^(second|minute|hour|day|week|month|quarter|year)s?$/;

export class RelativeTimeFormat {
  static supportedLocalesOf = supportedLocalesOf;
  readonly #id;
  readonly #resolved;
  readonly #plurals;

  constructor(locales?: Locales, raw?: RawOptions) {
    const options = new Options("RelativeTimeFormat", raw);
    const locale = resolveLocale(locales);
    this.#id = locale.id;
    this.#plurals = new PluralRules(locale.id);
    this.#resolved = {
      locale: locale.name,
      style: options.pick("style", ["long", "short", "narrow"]),
      numeric: options.pick("numeric", ["always", "auto"]),
      numberingSystem: options.numberingSystem(locale),
    };
  }

  format(value: unknown, unit: string): string {
    return join(this.formatToParts(value, unit));
  }

  formatToParts(value: unknown, unitName: string): Part[] {
    const amount = Number(value);
    if (!Number.isFinite(amount)) throw new RangeError(`Value ${amount} need to be finite for format()`);
    const unit = UNIT.exec(unitName)?.[1];
    if (!unit) throw new RangeError(`Invalid unit argument for format() '${unitName}'`);

    const { style, numeric } = this.#resolved;
    const field = localeTable(this.#id, "fields")[style === "long" ? unit : `${unit}-${style}`];
    const word = numeric === "auto" && field[`relative-type-${amount}`];
    if (word) return [literal(word)];

    const patterns = field[`relativeTime-type-${amount < 0 || Object.is(amount, -0) ? "past" : "future"}`];
    const number = numberFormatter(this.#id, undefined).parts(Math.abs(amount));
    const pattern = counted(patterns, "relativeTimePattern", this.#plurals.select(amount));
    return fill(pattern, [number.map((part) => ({ ...part, unit }))]);
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
