/** `node:assert`. A failure's first line is Node's; the comparison below it is plainer. */

import { deepEqual } from "./deep-equal.ts";
import { expectFunction } from "./errors.ts";
import { inspect } from "./inspect/index.ts";

type Message = string | Error | undefined;

class AssertionError extends Error {
  generatedMessage: boolean;
  code = "ERR_ASSERTION";
  actual: unknown;
  expected: unknown;
  operator: string | undefined;

  constructor(options: {
    message?: string | undefined;
    actual?: unknown;
    expected?: unknown;
    operator?: string;
  }) {
    super(options.message ?? `${inspect(options.actual)} ${options.operator} ${inspect(options.expected)}`);
    this.generatedMessage = options.message === undefined;
    this.actual = options.actual;
    this.expected = options.expected;
    this.operator = options.operator;
  }
}
Object.defineProperty(AssertionError.prototype, "name", { value: "AssertionError", writable: true });

function raise(
  message: Message,
  generated: string,
  operator: string,
  actual?: unknown,
  expected?: unknown,
): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ message: message ?? generated, actual, expected, operator });
  error.generatedMessage = message === undefined;
  throw error;
}

const expand = (value: unknown) =>
  inspect(value, { compact: false, sorted: true, depth: 1000, maxArrayLength: null });

/** Marks the lines between what both values begin and end with. */
function difference(actual: unknown, expected: unknown): string {
  const [a, b] = [expand(actual).split("\n"), expand(expected).split("\n")];
  if (a.length + b.length === 2 && `${a}${b}`.length <= 12) return `\n${a} !== ${b}\n`;
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  let end = 0;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
  const lines = [
    ...a.slice(Math.max(start - 5, 0), start).map((line) => `  ${line}`),
    ...a.slice(start, a.length - end).map((line) => `+ ${line}`),
    ...b.slice(start, b.length - end).map((line) => `- ${line}`),
    ...a.slice(a.length - end, a.length - end + 5).map((line) => `  ${line}`),
  ];
  return `+ actual - expected\n\n${lines.join("\n")}`;
}

function comparison<T>(operator: string, holds: (a: T, b: T) => boolean, explain?: (a: T, b: T) => string) {
  return (actual: T, expected: T, message?: Message): void => {
    if (holds(actual, expected)) return;
    const generated = explain?.(actual, expected) ?? `${inspect(actual)} ${operator} ${inspect(expected)}`;
    raise(message, generated, operator, actual, expected);
  };
}

// biome-ignore lint/suspicious/noDoubleEquals: loose comparison is the point
const looselyEqual = (a: unknown, b: unknown) => a == b || Object.is(a, b);

const comparisons = {
  equal: comparison("==", looselyEqual),
  notEqual: comparison("!=", (a, b) => !looselyEqual(a, b)),
  strictEqual: comparison(
    "strictEqual",
    Object.is,
    (a, b) => `Expected values to be strictly equal:\n${difference(a, b)}`,
  ),
  notStrictEqual: comparison(
    "notStrictEqual",
    (a, b) => !Object.is(a, b),
    (a) => `Expected "actual" to be strictly unequal to: ${expand(a)}`,
  ),
  deepEqual: comparison(
    "deepEqual",
    (a, b) => deepEqual(a, b, false),
    (a, b) =>
      `Expected values to be loosely deep-equal:\n\n${expand(a)}\n\nshould loosely deep-equal\n\n${expand(b)}`,
  ),
  notDeepEqual: comparison(
    "notDeepEqual",
    (a, b) => !deepEqual(a, b, false),
    (a) => `Expected "actual" not to be loosely deep-equal to:\n\n${expand(a)}`,
  ),
  deepStrictEqual: comparison(
    "deepStrictEqual",
    (a, b) => deepEqual(a, b, true),
    (a, b) => `Expected values to be strictly deep-equal:\n${difference(a, b)}`,
  ),
  notDeepStrictEqual: comparison(
    "notDeepStrictEqual",
    (a, b) => !deepEqual(a, b, true),
    (a) => `Expected "actual" not to be strictly deep-equal to:\n\n${expand(a)}\n`,
  ),
  match: comparison<unknown>(
    "match",
    (text, pattern) => typeof text === "string" && (pattern as RegExp).test(text),
    (text, pattern) =>
      `The input did not match the regular expression ${pattern}. Input:\n\n${inspect(text)}\n`,
  ),
  doesNotMatch: comparison<unknown>(
    "doesNotMatch",
    (text, pattern) => typeof text === "string" && !(pattern as RegExp).test(text),
    (text, pattern) =>
      `The input was expected to not match the regular expression ${pattern}. Input:\n\n${inspect(text)}\n`,
  ),
};

/** What a function threw, or undefined if it returned. */
type Thrown = { error: unknown } | undefined;

function thrownBy(action: unknown): Thrown {
  expectFunction("fn", action);
  try {
    action();
    return undefined;
  } catch (error) {
    return { error };
  }
}

function rejectionOf(action: unknown): Promise<Thrown> {
  return Promise.resolve(typeof action === "function" ? action() : action).then(
    () => undefined,
    (error) => ({ error }),
  );
}

function isExpected(error: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(error));
  if (typeof expected === "function") {
    if (expected.prototype && error instanceof expected) return true;
    return expected !== Error && !(expected.prototype instanceof Error) && expected(error) === true;
  }
  if (typeof expected !== "object" || expected === null) return true;
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])];
  return keys.every((key) => {
    const [have, want] = [Object(error)[key], Reflect.get(expected, key)];
    return want instanceof RegExp && typeof have === "string" ? want.test(have) : deepEqual(have, want, true);
  });
}

function mustFail(operator: string, noun: string, thrown: Thrown, expected: unknown, message: Message): void {
  if (!thrown) {
    const note = typeof expected === "string" ? expected : message;
    const name = typeof expected !== "string" && Object(expected).name;
    raise(
      undefined,
      `Missing expected ${noun}${name ? ` (${name})` : ""}${note ? `: ${note}` : "."}`,
      operator,
    );
  }
  if (isExpected(thrown.error, expected)) return;
  raise(
    message,
    `The error does not match ${inspect(expected)}. Received:\n\n${thrown.error}\n`,
    operator,
    thrown.error,
    expected,
  );
}

function mustNotFail(operator: string, noun: string, thrown: Thrown, expected: unknown): void {
  if (!thrown) return;
  if (!isExpected(thrown.error, expected)) throw thrown.error;
  raise(
    undefined,
    `Got unwanted ${noun}.\nActual message: "${Object(thrown.error).message}"`,
    operator,
    thrown.error,
  );
}

function ok(value: unknown, message?: Message): void {
  if (!value) raise(message, "The expression evaluated to a falsy value", "==", value, true);
}

const common = {
  ...comparisons,
  AssertionError,
  ok,
  fail: (message?: Message) => raise(message, "Failed", "fail"),
  ifError(value: unknown): void {
    if (value === null || value === undefined) return;
    raise(
      undefined,
      `ifError got unwanted exception: ${Object(value).message ?? inspect(value)}`,
      "ifError",
      value,
      null,
    );
  },
  throws: (action: unknown, expected?: unknown, message?: Message) =>
    mustFail("throws", "exception", thrownBy(action), expected, message),
  rejects: async (action: unknown, expected?: unknown, message?: Message) =>
    mustFail("rejects", "rejection", await rejectionOf(action), expected, message),
  doesNotThrow: (action: unknown, expected?: unknown) =>
    mustNotFail("doesNotThrow", "exception", thrownBy(action), expected),
  doesNotReject: async (action: unknown, expected?: unknown) =>
    mustNotFail("doesNotReject", "rejection", await rejectionOf(action), expected),
};

export const strict = Object.assign(ok.bind(null), common, {
  equal: common.strictEqual,
  notEqual: common.notStrictEqual,
  deepEqual: common.deepStrictEqual,
  notDeepEqual: common.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export default Object.assign(ok, common, { strict });
