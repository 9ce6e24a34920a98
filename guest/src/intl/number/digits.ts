// The options that say how many digits are shown.

import type { Options } from "../options.ts";
import { type Decimal, ROUNDING_MODES, type RoundingMode, round } from "./decimal.ts";

interface Range {
  least: number;
  most: number;
}

export interface Digits {
  integer: number;
  /** At least one of `fraction` and `significant` is present. With both, `priority` chooses for each number. */
  fraction?: Range;
  significant?: Range;
  priority: "auto" | "morePrecision" | "lessPrecision";
  mode: RoundingMode;
  trailingZeros: "auto" | "stripIfInteger";
}

export interface Shown {
  rounded: Decimal;
  integer: string;
  fraction: string;
}

export function readDigits(
  options: Options,
  usualLeast: number,
  usualMost: number,
  compact: boolean,
): Digits {
  options.only("roundingIncrement", "1");
  const digits: Digits = {
    integer: options.integer("minimumIntegerDigits", 1, 21) ?? 1,
    priority: options.pick("roundingPriority", ["auto", "morePrecision", "lessPrecision"]),
    mode: options.pick("roundingMode", ROUNDING_MODES),
    trailingZeros: options.pick("trailingZeroDisplay", ["auto", "stripIfInteger"]),
  };
  const leastSignificant = options.integer("minimumSignificantDigits", 1, 21);
  const mostSignificant = options.integer("maximumSignificantDigits", leastSignificant ?? 1, 21);
  if ((leastSignificant ?? mostSignificant) !== undefined || digits.priority !== "auto") {
    digits.significant = { least: leastSignificant ?? 1, most: mostSignificant ?? 21 };
    if (digits.priority === "auto") return digits;
  }

  const least = options.integer("minimumFractionDigits", 0, 100);
  const most = options.integer("maximumFractionDigits", least ?? 0, 100);
  if (compact && (least ?? most) === undefined && digits.priority === "auto") {
    const significant = { least: 1, most: 2 };
    return { ...digits, fraction: { least: 0, most: 0 }, significant, priority: "morePrecision" };
  }
  digits.fraction = {
    least: least ?? Math.min(usualLeast, most ?? usualLeast),
    most: most ?? Math.max(usualMost, least ?? 0),
  };
  return digits;
}

export function reportDigits({ integer, fraction, significant }: Digits) {
  return {
    minimumIntegerDigits: integer,
    minimumFractionDigits: fraction?.least,
    maximumFractionDigits: fraction?.most,
    minimumSignificantDigits: significant?.least,
    maximumSignificantDigits: significant?.most,
  };
}

/** Rounds and pads a number. */
export function show(value: Decimal, options: Digits): Shown {
  const { fraction: fixed, significant } = options;
  let places = fixed?.most ?? 0;
  let bySignificance = false;
  if (significant) {
    const needed = significant.most - value.point;
    bySignificance = !fixed || needed >= places === (options.priority === "morePrecision");
    if (bySignificance) places = needed;
  }
  const rounded = round(value, places, options.mode);
  const { digits, point } = rounded;
  const integer = point > 0 ? digits.slice(0, point).padEnd(point, "0") : "";
  const fraction = point < 0 ? "0".repeat(-point) + digits : digits.slice(point);
  const least = significant && bySignificance ? significant.least - point : (fixed?.least ?? 0);
  return {
    rounded,
    integer: integer.padStart(options.integer, "0"),
    fraction: !fraction && options.trailingZeros === "stripIfInteger" ? "" : fraction.padEnd(least, "0"),
  };
}
