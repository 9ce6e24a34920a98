/** The options of `util.inspect`, and the state of one call to it. */

export interface InspectOptions {
  depth: number | null;
  colors: boolean;
  showHidden: boolean;
  customInspect: boolean;
  maxArrayLength: number | null;
  maxStringLength: number | null;
  breakLength: number;
  compact: number | boolean;
  sorted: boolean | ((a: string, b: string) => number);
  getters: boolean;
  numericSeparator: boolean;
}

export const defaultOptions: InspectOptions = {
  depth: 2,
  colors: false,
  showHidden: false,
  customInspect: true,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  getters: false,
  numericSeparator: false,
};

export interface Context extends InspectOptions {
  /** The objects being printed, outermost first. */
  ancestors: object[];
  /** The number given to each object that turned out to contain itself. */
  circular: Map<object, number>;
  indent: number;
  /** How deep the object opened most recently lies. */
  lastLevel: number;
}

export const custom: unique symbol = Symbol.for("nodejs.util.inspect.custom");

const ANSI = {
  special: [36, 39],
  number: [33, 39],
  bigint: [33, 39],
  boolean: [33, 39],
  undefined: [90, 39],
  null: [1, 22],
  string: [32, 39],
  symbol: [32, 39],
  date: [35, 39],
  regexp: [31, 39],
} as const;

export type Style = keyof typeof ANSI;

export function paint(options: { colors: boolean }, text: string, style: Style): string {
  const codes = options.colors && ANSI[style];
  return codes ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
