// What stands around the digits: signs, symbols, and the names of currencies, units and powers of ten.

import { localeTable, type Names } from "../cldr.ts";
import { fill, fillText, literal, type Part } from "../parts.ts";
import { counted } from "../plural.ts";
import type { Settings } from "./settings.ts";

export type Sign = "" | "+" | "-";

/** Marks the place of the digits among the parts. */
export const DIGITS: Part = { type: "digits", value: "" };

const TOKEN = /[#0][#0,.]*|[-+%¤]|\s+|(?:'[^']*'|[^-+%¤#0'\s]|\s+(?=[^-+%¤#0\s]))+/g;

export class Affixes {
  /** The CLDR pattern for numbers that are not compact, such as `¤#,##0.00`. */
  readonly pattern: string;
  readonly symbols: Names;
  /** Patterns by plural category that go around the whole number, such as `{0} kilometers`. */
  readonly names?: (count: string) => string;
  readonly #currency: string = "";
  readonly #nameType: string;

  constructor(locale: string, { style, money, measure, notation }: Settings) {
    const numbers = localeTable(locale, "numbers");
    this.symbols = numbers["symbols-numberSystem-latn"];
    this.pattern = numbers["decimalFormats-numberSystem-latn"].standard;
    this.#nameType = money ? "currency" : "unit";

    const percentUnit = measure?.unit === "percent" && measure.unitDisplay !== "long";
    if (style === "percent" || percentUnit) {
      if (notation === "compact") this.names = unitNames(locale, "percent", measure?.unitDisplay ?? "short");
      else this.pattern = numbers["percentFormats-numberSystem-latn"].standard;
    } else if (measure) {
      this.names = unitNames(locale, measure.unit, measure.unitDisplay);
    } else if (money) {
      const { currency, currencyDisplay, currencySign } = money;
      const formats = numbers["currencyFormats-numberSystem-latn"];
      const own = localeTable(locale, "currencies")[currency] ?? {};
      this.symbols = {
        ...this.symbols,
        decimal: own.decimal ?? this.symbols.currencyDecimal ?? this.symbols.decimal,
        group: own.group ?? this.symbols.currencyGroup ?? this.symbols.group,
      };
      if (currencyDisplay === "name") {
        this.names = (count) => {
          const name = counted(own, "displayName", count) ?? own.displayName ?? currency;
          return fillText(counted(formats, "unitPattern", count), "{0}", name);
        };
      } else {
        const narrow = currencyDisplay === "narrowSymbol" ? own["symbol-alt-narrow"] : undefined;
        this.#currency = currencyDisplay === "code" ? currency : (narrow ?? own.symbol ?? currency);
        this.pattern = own.pattern ?? formats[currencySign];
      }
    }
  }

  /** The parts of a number, with `DIGITS` among them. `count` is its plural category, if it has `names`. */
  layOut(sign: Sign, compactPattern: string | undefined, count: string): Part[] {
    const tokens = signed(compactPattern ?? this.pattern, sign).match(TOKEN) ?? [];
    const parts = spaceCurrency(tokens.flatMap((token) => this.#part(token, compactPattern !== undefined)));
    return this.names ? fill(this.names(count), [parts], (text) => word(this.#nameType, text)) : parts;
  }

  #part(token: string, compact: boolean): Part[] {
    if (/^[#0]/.test(token)) return [DIGITS];
    if (token === "¤") return [{ type: "currency", value: this.#currency }];
    if (token === "-") return [{ type: "minusSign", value: this.symbols.minusSign }];
    if (token === "+") return [{ type: "plusSign", value: this.symbols.plusSign }];
    if (token === "%") return [{ type: "percentSign", value: this.symbols.percentSign }];
    const text = token.replaceAll("'", "");
    return compact ? word("compact", text) : [literal(text)];
  }
}

/** Picks the half of `positive;negative` that the sign needs. */
function signed(pattern: string, sign: Sign): string {
  const [positive, negative = `-${positive}`] = pattern.split(";");
  if (sign === "") return positive;
  if (sign === "+") return negative.includes("-") ? negative.replace("-", "+") : `+${positive}`;
  return negative;
}

/** A symbol that ends in a letter keeps its distance from the digits: "CHF 5", but "$5". */
function spaceCurrency(parts: Part[]): Part[] {
  return parts.flatMap((part, i) => {
    if (part.type !== "currency") return [part];
    if (parts[i + 1] === DIGITS && /[^\p{S}\p{Z}]$/u.test(part.value)) return [part, literal("\u00a0")];
    if (parts[i - 1] === DIGITS && /^[^\p{S}\p{Z}]/u.test(part.value)) return [literal("\u00a0"), part];
    return [part];
  });
}

/** The space around a word is a part of its own. */
function word(type: string, text: string): Part[] {
  const value = text.trim();
  if (!value) return [literal(text)];
  const [before, after] = text.split(value);
  return [literal(before), { type, value }, literal(after)].filter((part) => part.value);
}

function unitNames(locale: string, unit: string, width: string): (count: string) => string {
  const units = localeTable(locale, "units")[width];
  const whole = units[unit];
  if (whole) return (count) => counted(whole, "unitPattern", count);

  const [top, bottom, extra] = unit.split("-per-").map((name) => units[name]);
  if (!top || !bottom || extra) {
    const known = Object.keys(units).filter((name) => !/\bper\b/.test(name));
    throw new RangeError(`Invalid unit argument '${unit}'. Use ${known.join(", ")}, or two joined by -per-.`);
  }
  const divisor = counted(bottom, "unitPattern", "one").replace("{0}", "").trim();
  const per = bottom.perUnitPattern ?? fillText(units.per?.compoundUnitPattern ?? "", "{0}", divisor);
  return (count) => fillText(per, counted(top, "unitPattern", count));
}
