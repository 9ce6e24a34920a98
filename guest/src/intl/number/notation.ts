// Taking a power of ten out of a number, for compact, scientific and engineering notation.

import { localeTable, type Names } from "../cldr.ts";
import type { Locale } from "../locale.ts";
import { category, counted } from "../plural.ts";
import { type Decimal, shift } from "./decimal.ts";
import { type Shown, show } from "./digits.ts";
import type { Settings } from "./settings.ts";

export interface Scaled extends Shown {
  /** The power of ten that was taken out. */
  exponent?: number;
  /** Such as `0K` or `00 million`. */
  compactPattern?: string;
}

export function scaler(locale: Locale, settings: Settings): (value: Decimal) => Scaled {
  const { notation, digits } = settings;
  if (notation === "standard") return (value) => show(value, digits);
  if (notation === "scientific") return (value) => scale(value, settings, (magnitude) => magnitude);
  if (notation === "engineering") {
    return (value) => scale(value, settings, (magnitude) => Math.floor(magnitude / 3) * 3);
  }

  const patterns = compactPatterns(locale, settings);
  const largest = Math.max(...Object.keys(patterns).map((key) => key.indexOf("-") - 1));
  const keyFor = (magnitude: number) => "1".padEnd(Math.min(magnitude, largest) + 1, "0");
  const exponentFor = (magnitude: number) => {
    const key = keyFor(magnitude);
    const pattern = patterns[`${key}-count-other`] ?? "0";
    return pattern === "0" ? 0 : key.length - (/0+/.exec(pattern)?.[0].length ?? 0);
  };
  return (value) => {
    const scaled = scale(value, settings, exponentFor);
    const { exponent, integer, fraction, rounded } = scaled;
    if (exponent === 0) return scaled;
    const key = keyFor(rounded.point - 1 + exponent);
    const exact = fraction || value.negative ? undefined : patterns[`${key}-count-${integer}`];
    return {
      ...scaled,
      compactPattern: exact ?? counted(patterns, key, category(locale.id, integer, fraction)),
    };
  };
}

function scale(value: Decimal, { digits }: Settings, exponentFor: (magnitude: number) => number) {
  const first = exponentFor(value.point - 1);
  const shown = show(shift(value, -first), digits);
  // Rounding can carry into the next power: 999,999 is 1M, not 1000K.
  const exponent = shown.rounded.digits ? exponentFor(shown.rounded.point - 1 + first) : first;
  return { ...(exponent === first ? shown : show(shift(value, -exponent), digits)), exponent };
}

function compactPatterns(locale: Locale, { money, compactDisplay }: Settings): Names {
  const numbers = localeTable(locale.id, "numbers");
  return money && money.currencyDisplay !== "name"
    ? numbers["currencyFormats-numberSystem-latn"].short.standard
    : numbers["decimalFormats-numberSystem-latn"][compactDisplay ?? "short"].decimalFormat;
}
