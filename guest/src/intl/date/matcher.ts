// Finds a locale's pattern for a set of fields, as Unicode TS #35 describes under "Matching Skeletons".
//
// ICU4X offers only fixed sets of fields and three lengths, which cannot express ECMA-402's options.

import { type Calendar, localeTable } from "../cldr.ts";
import {
  combine,
  FIELDS,
  type Field,
  fieldOf,
  isNumeric,
  type Skeleton,
  skeletonOf,
  type Token,
  tokenize,
} from "./pattern.ts";

interface Candidate {
  skeleton: Skeleton;
  pattern: string;
  /** Whether CLDR lists the pattern under this skeleton, and so has chosen its widths for it. */
  listed: boolean;
}

const DATE_FIELDS = FIELDS.slice(0, FIELDS.indexOf("dayPeriod"));
const TIME_FIELDS = FIELDS.slice(FIELDS.indexOf("dayPeriod"));

const EXTRA_FIELD = 0x10000;
const MISSING_FIELD = 0x1000;
/** How far each letter is from the usual one for its field. */
const LETTER_DISTANCE: Record<string, number> = { L: 1, c: 2, B: 3, K: 1, H: 10, k: 11, O: 1, v: 2 };

/** CLDR's names for the pattern that appends a field, and for the field's label. */
const APPENDED: Partial<Record<Field, string>> = {
  era: "Era",
  year: "Year",
  month: "Month",
  weekday: "Day-Of-Week",
  day: "Day",
  hour: "Hour",
  minute: "Minute",
  second: "Second",
  timeZoneName: "Timezone",
};

const candidatesByLocale = new Map<string, Candidate[]>();

export function bestPattern(locale: string, asked: Skeleton): Token[] {
  const wanted = withImpliedFields(asked);
  const among = (fields: readonly Field[]) => fields.filter((field) => wanted[field]);
  const whole = closest(locale, wanted, among(FIELDS));
  if (whole.missing.length === 0) return whole.tokens;

  const date = assemble(locale, wanted, among(DATE_FIELDS));
  const time = assemble(locale, wanted, among(TIME_FIELDS));
  if (date.length === 0 || time.length === 0) return [...date, ...time];
  const month = wanted.month?.length;
  const style = month === 4 ? (wanted.weekday ? "full" : "long") : month === 3 ? "medium" : "short";
  return combine(localeTable(locale, "calendar")["dateTimeFormats-atTime"].standard[style], time, date);
}

/** Starts from the closest pattern and appends the fields that it lacks. */
function assemble(locale: string, wanted: Skeleton, fields: Field[]): Token[] {
  if (fields.length === 0) return [];
  let { tokens, missing } = closest(locale, wanted, fields);
  if (wanted.second && wanted.fractionalSecond)
    missing = missing.filter((field) => field !== "fractionalSecond");
  while (missing.length > 0) {
    const next = closest(locale, wanted, missing);
    const added = missing.findLast((field) => !next.missing.includes(field)) ?? missing[0];
    const glue = localeTable(locale, "calendar").dateTimeFormats.appendItems[APPENDED[added] ?? ""];
    const label = localeTable(locale, "fields")[added]?.displayName ?? "";
    tokens = combine(glue ?? "{0} {1}", tokens, next.tokens, [{ text: label }]);
    missing = next.missing;
  }
  if (!wanted.fractionalSecond) return tokens;
  const point = { text: localeTable(locale, "numbers")["symbols-numberSystem-latn"].decimal };
  const fraction: Token = { field: "fractionalSecond", text: wanted.fractionalSecond };
  return tokens.flatMap((token) => (token.field === "second" ? [token, point, fraction] : [token]));
}

function closest(locale: string, wanted: Skeleton, fields: Field[]): { tokens: Token[]; missing: Field[] } {
  const all = candidates(locale);
  let best = all[0];
  let least = Infinity;
  for (const candidate of all) {
    const found = distance(wanted, fields, candidate.skeleton);
    if (found < least || (found === least && keepsLargerField(candidate, best, fields))) {
      best = candidate;
      least = found;
    }
  }
  return {
    tokens: tokenize(best.pattern).map((token) => adjust(token, wanted, best)),
    missing: fields.filter((field) => !best.skeleton[field]),
  };
}

function distance(wanted: Skeleton, fields: Field[], offered: Skeleton): number {
  let sum = fields.length * MISSING_FIELD;
  for (const [field, run] of Object.entries(offered) as [Field, string][]) {
    const asked = fields.includes(field) && wanted[field];
    if (!asked) return EXTRA_FIELD;
    sum += Math.abs(position(asked) - position(run)) - MISSING_FIELD;
  }
  return sum;
}

/** Of two equally close patterns, the one that lacks only the smaller fields wins. */
function keepsLargerField(candidate: Candidate, best: Candidate, fields: Field[]): boolean {
  const deciding = fields.findLast((field) => !candidate.skeleton[field] !== !best.skeleton[field]);
  return deciding !== undefined && !candidate.skeleton[deciding];
}

/** Places a field on a line where numbers are far from words, and like widths are near each other. */
function position(run: string): number {
  const letter = 0x100 + 0x10 * (LETTER_DISTANCE[run[0]] ?? 0);
  if (isNumeric(run)) return letter + run.length;
  return -letter - (run.length === 5 ? 1 : Math.max(run.length, 3));
}

/** Gives a field of the chosen pattern the width that was asked for. */
function adjust(token: Token, wanted: Skeleton, { skeleton, listed }: Candidate): Token {
  const { field, text } = token;
  const asked = field && wanted[field];
  if (!asked || field === "minute" || field === "second") return token;
  const offered = skeleton[field] ?? "";
  const chosen = listed && (offered.length === asked.length || isNumeric(text) !== isNumeric(offered));
  const letter = field === "month" || field === "weekday" || field === "hour" ? text[0] : asked[0];
  return { field, text: letter.repeat(chosen ? text.length : asked.length) };
}

function withImpliedFields(skeleton: Skeleton): Skeleton {
  const { dayPeriod, ...rest } = skeleton;
  if (rest.minute && rest.fractionalSecond) rest.second ??= "s";
  if (!rest.hour) return dayPeriod ? { ...rest, dayPeriod } : rest;
  return /[hK]/.test(rest.hour) ? { ...rest, dayPeriod: dayPeriod ?? "a" } : rest;
}

function candidates(locale: string): Candidate[] {
  const found = candidatesByLocale.get(locale) ?? collect(localeTable(locale, "calendar"));
  candidatesByLocale.set(locale, found);
  return found;
}

/** Single fields, the patterns of the four styles, and the listed patterns, which replace the others. */
function collect({ dateFormats, timeFormats, dateTimeFormats }: Calendar): Candidate[] {
  const bySkeleton = new Map<string, Candidate>();
  const shapes = new Set<string>();
  for (const pattern of [..."GyMEdaHmsSv", ...Object.values(dateFormats), ...Object.values(timeFormats)]) {
    const skeleton = withImpliedFields(skeletonOf(tokenize(pattern)));
    const runs = FIELDS.map((field) => skeleton[field] ?? "");
    const shape = runs.map((run) => (isNumeric(run) ? run[0] : run)).join("");
    if (!shapes.has(shape)) bySkeleton.set(runs.join(""), { skeleton, pattern, listed: false });
    shapes.add(shape);
  }
  // The order settles ties, and this one is ICU's.
  for (const name of Object.keys(dateTimeFormats.availableFormats).sort()) {
    const pattern = dateTimeFormats.availableFormats[name];
    if (![...name].every(fieldOf)) continue;
    const skeleton = withImpliedFields(skeletonOf(tokenize(name)));
    bySkeleton.set(FIELDS.map((field) => skeleton[field] ?? "").join(""), {
      skeleton,
      pattern,
      listed: true,
    });
  }
  return [...bySkeleton.values()];
}
