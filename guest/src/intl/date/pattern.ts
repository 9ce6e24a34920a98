// CLDR date patterns, such as `MMM d 'at' h:mm a`. A run of one letter is a field, and its length is its width.

/** The fields that ECMA-402 can ask for, largest first, by their names in `formatToParts`. */
export const FIELDS = [
  "era",
  "year",
  "month",
  "weekday",
  "day",
  "dayPeriod",
  "hour",
  "minute",
  "second",
  "fractionalSecond",
  "timeZoneName",
] as const;
export type Field = (typeof FIELDS)[number];

/** The fields of a pattern without their order and punctuation, each as its run of letters. */
export type Skeleton = Partial<Record<Field, string>>;

export interface Token {
  /** Absent for literal text. */
  field?: Field;
  text: string;
}

const LETTERS = ["G", "y", "ML", "Ec", "d", "aB", "hHKk", "m", "s", "S", "zOv"];

export function fieldOf(letter: string): Field | undefined {
  return FIELDS[LETTERS.findIndex((letters) => letters.includes(letter))];
}

export function tokenize(pattern: string): Token[] {
  return Array.from(pattern.matchAll(/([a-zA-Z])\1*|(?:'[^']*'|[^a-zA-Z'])+/g), ([text, letter]) =>
    letter ? { field: fieldOf(letter), text } : { text: text.replace(/'('?)/g, "$1") },
  );
}

export function skeletonOf(tokens: Token[]): Skeleton {
  return Object.fromEntries(tokens.flatMap(({ field, text }) => (field ? [[field, text]] : [])));
}

export function isNumeric(run: string): boolean {
  return /^([ydhHKkmsS]+|[ML]{1,2})$/.test(run);
}

/** Fills a pattern such as `{1} 'at' {0}` with others. */
export function combine(glue: string, ...patterns: Token[][]): Token[] {
  return glue.split(/\{(\d)\}/).flatMap((piece, i) => (i % 2 ? patterns[Number(piece)] : tokenize(piece)));
}
