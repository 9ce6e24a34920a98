import { type Locales, supportedLocalesOf, unsupported } from "../locale.ts";
import { defined, type RawOptions } from "../options.ts";
import type { Part } from "../parts.ts";
import { reportDigits } from "./digits.ts";
import { numberFormatter } from "./formatter.ts";

export class NumberFormat {
  static supportedLocalesOf = supportedLocalesOf;
  readonly #formatter;

  constructor(locales?: Locales, options?: RawOptions) {
    this.#formatter = numberFormatter(locales, options);
  }

  get format() {
    return this.#formatter.format;
  }

  formatToParts(value: unknown): Part[] {
    return this.#formatter.parts(value).map((part) => ({ ...part }));
  }

  formatRange(): never {
    throw unsupported("NumberFormat.formatRange", "format() on each end");
  }

  formatRangeToParts(): never {
    throw unsupported("NumberFormat.formatRangeToParts", "formatToParts() on each end");
  }

  resolvedOptions() {
    const { locale, settings } = this.#formatter;
    const { numberingSystem, style, money, measure, digits, ...display } = settings;
    return defined({
      locale: locale.name,
      numberingSystem,
      style,
      ...money,
      ...measure,
      ...reportDigits(digits),
      ...display,
      roundingMode: digits.mode,
      roundingIncrement: 1,
      trailingZeroDisplay: digits.trailingZeros,
      roundingPriority: digits.priority,
    });
  }
}
