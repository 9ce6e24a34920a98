// Numbers are rounded as the decimal digits that JavaScript prints, so 1.005 rounds to 1.01 and a BigInt is exact.

/** The value `0.digits × 10^point`. The digits have no zero at either end, and zero has none at all. */
export interface Decimal {
  negative: boolean;
  digits: string;
  point: number;
}

export const ROUNDING_MODES = [
  "halfExpand",
  "ceil",
  "floor",
  "expand",
  "trunc",
  "halfCeil",
  "halfFloor",
  "halfTrunc",
  "halfEven",
] as const;
export type RoundingMode = (typeof ROUNDING_MODES)[number];

/** Reads a finite number as `String` writes it. */
export function toDecimal(text: string): Decimal {
  const negative = text[0] === "-";
  const e = text.indexOf("e");
  const mantissa = text.slice(negative ? 1 : 0, e < 0 ? text.length : e);
  const dot = mantissa.indexOf(".");
  const digits = dot < 0 ? mantissa : mantissa.slice(0, dot) + mantissa.slice(dot + 1);
  let start = 0;
  while (digits[start] === "0") start++;
  const point = (dot < 0 ? digits.length : dot) + (e < 0 ? 0 : Number(text.slice(e + 1))) - start;
  return trimmed(negative, digits.slice(start), point);
}

/** Multiplies by a power of ten. */
export function shift(value: Decimal, places: number): Decimal {
  return places && value.digits ? { ...value, point: value.point + places } : value;
}

/** Rounds to a number of places after the point, or before it if negative. */
export function round(value: Decimal, places: number, mode: RoundingMode): Decimal {
  const { negative, digits, point } = value;
  const keep = point + places;
  if (!digits || keep >= digits.length) return value;
  if (!roundsAway(value, keep, mode)) return trimmed(negative, digits.slice(0, Math.max(keep, 0)), point);
  let last = keep - 1;
  while (digits[last] === "9") last--;
  if (last < 0) return { negative, digits: "1", point: Math.max(point, -places) + 1 };
  return { negative, digits: digits.slice(0, last) + (Number(digits[last]) + 1), point };
}

function roundsAway({ negative, digits }: Decimal, keep: number, mode: RoundingMode): boolean {
  if (mode.startsWith("half")) {
    const dropped = keep < 0 ? "0" : digits.slice(keep);
    if (dropped !== "5") return dropped > "5";
  }
  switch (mode) {
    case "expand":
    case "halfExpand":
      return true;
    case "trunc":
    case "halfTrunc":
      return false;
    case "ceil":
    case "halfCeil":
      return !negative;
    case "floor":
    case "halfFloor":
      return negative;
    case "halfEven":
      return Number(digits[keep - 1]) % 2 === 1;
  }
}

function trimmed(negative: boolean, digits: string, point: number): Decimal {
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return { negative, digits: digits.slice(0, end), point: end ? point : 1 };
}
