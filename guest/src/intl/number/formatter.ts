import { cached } from "../cache.ts";
import { localeTable } from "../cldr.ts";
import { type Locale, resolveLocale } from "../locale.ts";
import { join, type Part } from "../parts.ts";
import { category } from "../plural.ts";
import { Affixes, DIGITS, type Sign } from "./affixes.ts";
import { shift, toDecimal } from "./decimal.ts";
import { type Scaled, scaler } from "./notation.ts";
import { readSettings, type Settings } from "./settings.ts";

export const numberFormatter = cached((locales, options) => {
  const locale = resolveLocale(locales);
  return new Formatter(locale, readSettings(locale, options));
});

const PLAIN_DECIMAL = /^-?\d+(\.\d+)?$/;

class Formatter {
  readonly #affixes;
  readonly #scale;
  readonly #layouts = new Map<string, Part[]>();
  /** Sizes of the last group of digits and of the others: 3 and 2 in India. */
  readonly #lastGroup;
  readonly #otherGroups;
  readonly #shortestGrouped;

  constructor(
    readonly locale: Locale,
    readonly settings: Settings,
  ) {
    this.#affixes = new Affixes(locale.id, settings);
    this.#scale = scaler(locale, settings);
    const [, others, last = "###"] = /(?:,(#+))?,(#*0+)/.exec(this.#affixes.pattern) ?? [];
    this.#lastGroup = last.length;
    this.#otherGroups = (others ?? last).length;
    const auto = Number(localeTable(locale.id, "numbers").minimumGroupingDigits);
    const { useGrouping } = settings;
    this.#shortestGrouped = useGrouping ? last.length + { always: 1, min2: 2, auto }[useGrouping] : Infinity;
  }

  readonly format = (value: unknown): string => join(this.parts(value));

  /** The parts around the digits are shared between calls, and must not be changed. */
  parts(value: unknown): Part[] {
    const { symbols, names } = this.#affixes;
    const text = numeral(value);
    if (text === "NaN") return this.#around([{ type: "nan", value: symbols.nan }], this.#sign(false, true));
    if (text.endsWith("Infinity")) {
      return this.#around(
        [{ type: "infinity", value: symbols.infinity }],
        this.#sign(text[0] === "-", false),
      );
    }

    const scaled = this.#scale(shift(toDecimal(text), this.settings.style === "percent" ? 2 : 0));
    const sign = this.#sign(scaled.rounded.negative, !scaled.rounded.digits);
    return this.#around(this.#digits(scaled), sign, scaled.compactPattern, names && this.#count(scaled));
  }

  #sign(negative: boolean, zero: boolean): Sign {
    const display = this.settings.signDisplay;
    if (display === "never" || (zero && (display === "exceptZero" || display === "negative"))) return "";
    if (negative) return "-";
    return display === "always" || display === "exceptZero" ? "+" : "";
  }

  /** The plural category of the whole value, with the power of ten put back. */
  #count({ integer, fraction, exponent = 0 }: Scaled): string {
    if (exponent <= 0) return category(this.locale.id, integer, fraction);
    const whole = integer + fraction.slice(0, exponent).padEnd(exponent, "0");
    return category(this.locale.id, whole, fraction.slice(exponent));
  }

  #digits({ integer, fraction, exponent }: Scaled): Part[] {
    const { symbols } = this.#affixes;
    const parts: Part[] = [];
    let start = 0;
    if (integer.length >= this.#shortestGrouped) {
      const last = integer.length - this.#lastGroup;
      for (let end = last % this.#otherGroups || this.#otherGroups; end <= last; end += this.#otherGroups) {
        parts.push(
          { type: "integer", value: integer.slice(start, end) },
          { type: "group", value: symbols.group },
        );
        start = end;
      }
    }
    parts.push({ type: "integer", value: integer.slice(start) });
    if (fraction)
      parts.push({ type: "decimal", value: symbols.decimal }, { type: "fraction", value: fraction });
    if (exponent !== undefined && this.settings.notation !== "compact") {
      parts.push({ type: "exponentSeparator", value: symbols.exponential });
      if (exponent < 0) parts.push({ type: "exponentMinusSign", value: symbols.minusSign });
      parts.push({ type: "exponentInteger", value: String(Math.abs(exponent)) });
    }
    return parts;
  }

  #around(digits: Part[], sign: Sign, compactPattern?: string, count = "other"): Part[] {
    const key = sign + count + compactPattern;
    let layout = this.#layouts.get(key);
    if (!layout) {
      layout = this.#affixes.layOut(sign, compactPattern, count);
      this.#layouts.set(key, layout);
    }
    // A pattern may have no digits: a thousand is "mille" in French.
    const place = layout.indexOf(DIGITS);
    return place < 0 ? layout : layout.toSpliced(place, 1, ...digits);
  }
}

/** A BigInt or a string of digits keeps them all, even those that a float would lose. */
function numeral(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  const number = Number(value);
  if (typeof value === "string" && Number.isFinite(number) && PLAIN_DECIMAL.test(value)) return value;
  return Object.is(number, -0) ? "-0" : String(number);
}
