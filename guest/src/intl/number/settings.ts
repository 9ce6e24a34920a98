import { sharedTable } from "../cldr.ts";
import type { Locale } from "../locale.ts";
import { Options, type RawOptions } from "../options.ts";
import { readDigits } from "./digits.ts";

type Grouping = "always" | "auto" | "min2" | false;

export type Settings = ReturnType<typeof readSettings>;

/** Checks the options of `Intl.NumberFormat` and fills in their defaults. */
export function readSettings(locale: Locale, raw: RawOptions) {
  const options = new Options("NumberFormat", raw);
  const style = options.pick("style", ["decimal", "percent", "currency", "unit"]);
  const money = style === "currency" ? readMoney(options) : undefined;
  const notation = options.pick("notation", ["standard", "scientific", "engineering", "compact"]);
  const compact = notation === "compact";

  const fractions = money && sharedTable("currencyDigits");
  const cents = fractions && Number((fractions[money.currency] ?? fractions.DEFAULT)._digits);
  return {
    numberingSystem: options.numberingSystem(locale),
    style,
    money,
    measure: style === "unit" ? readMeasure(options) : undefined,
    digits: readDigits(options, cents ?? 0, cents ?? (style === "percent" ? 0 : 3), compact),
    useGrouping: readGrouping(options, compact ? "min2" : "auto"),
    notation,
    compactDisplay: compact ? options.pick("compactDisplay", ["short", "long"]) : undefined,
    signDisplay: options.pick("signDisplay", ["auto", "never", "always", "exceptZero", "negative"]),
  };
}

function readMoney(options: Options) {
  const currency = options.text("currency");
  if (currency === undefined) throw new TypeError("Currency code is required with currency style.");
  if (!/^[a-z]{3}$/i.test(currency)) throw new RangeError(`Invalid currency code : ${currency}`);
  return {
    currency: currency.toUpperCase(),
    currencyDisplay: options.pick("currencyDisplay", ["symbol", "narrowSymbol", "code", "name"]),
    currencySign: options.pick("currencySign", ["standard", "accounting"]),
  };
}

function readMeasure(options: Options) {
  const unit = options.text("unit");
  if (unit === undefined) throw new TypeError("Unit is required with unit style.");
  return { unit, unitDisplay: options.pick("unitDisplay", ["short", "narrow", "long"]) };
}

function readGrouping(options: Options, usual: Grouping): Grouping {
  const value = options.raw("useGrouping");
  if (value === undefined) return usual;
  if (!value) return false;
  return value === true ? "always" : options.pick("useGrouping", ["always", "auto", "min2"]);
}
