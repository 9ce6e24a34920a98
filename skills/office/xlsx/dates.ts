// A date in a workbook is a number of days with a date's format. It has no time zone.

const DAY_MS = 86_400_000;
/** The serial number of 1970-01-01 in each of the two date systems. */
const UNIX_EPOCH = { 1900: 25_569, 1904: 24_107 };
/** The 1900 system counts a 29 February 1900 that never was, so the days before this one are off by one. */
const FIRST_OF_MARCH_1900 = 61;
const LAST_MS = Date.UTC(10_000, 0, 1) - 1;

export type Epoch = keyof typeof UNIX_EPOCH;

/** The formats that a file names by number alone (ECMA-376 Part 1, 18.8.30). */
export const BUILT_IN_FORMATS: Record<number, string> = {
  1: "0",
  2: "0.00",
  3: "#,##0",
  4: "#,##0.00",
  9: "0%",
  10: "0.00%",
  11: "0.00E+00",
  12: "# ?/?",
  13: "# ??/??",
  15: "d-mmm-yy",
  16: "d-mmm",
  17: "mmm-yy",
  18: "h:mm AM/PM",
  19: "h:mm:ss AM/PM",
  20: "h:mm",
  21: "h:mm:ss",
  37: "#,##0 ;(#,##0)",
  38: "#,##0 ;[Red](#,##0)",
  39: "#,##0.00;(#,##0.00)",
  40: "#,##0.00;[Red](#,##0.00)",
  45: "mm:ss",
  46: "[h]:mm:ss",
  47: "mm:ss.0",
  48: "##0.0E+0",
  49: "@",
};

/** The built-in dates and times whose look depends on the reader. The ranges are Chinese, Japanese and Korean. */
export function isLocalDateFormat(id: number): boolean {
  return id === 14 || id === 22 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
}

/** Whether a format shows a moment. A duration, such as `[h]:mm`, is not one. */
export function isDateFormat(format: string): boolean {
  const codes = format.replace(/"[^"]*"|[\\_*]./g, "");
  return !/\[(h+|m+|s+)\]/i.test(codes) && /[ymdhs]/i.test(codes.replace(/\[[^\]]*\]|Standard/gi, ""));
}

/** Nothing for a number that no calendar shows. */
export function fromSerial(serial: number, epoch: Epoch, format = "yyyy-mm-dd"): string | undefined {
  const days = serial + (epoch === 1900 && serial < FIRST_OF_MARCH_1900 - 1 ? 1 : 0) - UNIX_EPOCH[epoch];
  // Some producers keep too few digits for a whole second to come out whole.
  const precision = /s\.0/i.test(format) ? 1 : 1000;
  const ms = Math.round((days * DAY_MS) / precision) * precision;
  if (serial < 0 || !(ms <= LAST_MS)) return undefined;
  const moment = isoOf(ms);
  const isTimeAlone = serial < 1 && (epoch === 1900 || !/[yd]/i.test(format));
  return isTimeAlone ? moment.slice(11) || "00:00:00" : moment;
}

/** A wall-clock time, given as if it were UTC, without the parts that are zero. */
export function isoOf(ms: number): string {
  return new Date(ms).toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "");
}

/** In the 1900 system, with a format that shows all of it. */
export function toSerial(iso: string): { serial: number; format: string } {
  const [, day, time] = /^(\d{4}-\d\d-\d\d)?[T ]?(\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?$/.exec(iso) ?? [];
  const ms = Date.parse(`${day ?? "1970-01-01"}T${time ?? "00:00"}Z`);
  if (!(day || time) || Number.isNaN(ms) || (day && !isoOf(ms).startsWith(day)))
    throw new Error(`"${iso}" is not a date such as 2024-03-05, 2024-03-05T14:30 or 14:30:00, with no zone`);
  const clock = ms % 1000 === 0 ? "hh:mm:ss" : "hh:mm:ss.000";
  if (!day) return { serial: ms / DAY_MS, format: clock };
  if (day < "1900") throw new Error(`a spreadsheet has no dates before 1900, so write ${iso} as text`);
  const serial = ms / DAY_MS + UNIX_EPOCH[1900];
  return {
    serial: serial < FIRST_OF_MARCH_1900 ? serial - 1 : serial,
    format: time ? `yyyy-mm-dd ${clock}` : "yyyy-mm-dd",
  };
}
