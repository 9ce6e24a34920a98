/** Errors with Node's codes and wording, which programs match on. */

import type { AbortSignal } from "./web/events.ts";

export function coded<E extends Error>(error: E, code: string): E & { code: string } {
  return Object.assign(error, { code });
}

export function invalidType(name: string, expected: string, value: unknown): TypeError {
  const message = `The "${name}" argument must be ${expected}. Received ${describe(value)}`;
  return coded(new TypeError(message), "ERR_INVALID_ARG_TYPE");
}

export function outOfRange(name: string, range: string, value: unknown): RangeError {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${value}`;
  return coded(new RangeError(message), "ERR_OUT_OF_RANGE");
}

export function abortError(signal: AbortSignal): Error {
  const error = coded(new Error("The operation was aborted", { cause: signal.reason }), "ABORT_ERR");
  return Object.assign(error, { name: "AbortError" });
}

export function notAvailable(what: string, alternative: string): Error {
  return coded(
    new Error(`${what} is not available in Moltbot programs. ${alternative}`),
    "ERR_NOT_AVAILABLE",
  );
}

/** Functions that Node has and we lack. They can be imported, and explain themselves when called. */
export function absent(owner: string, names: string[], alternative: string): Record<string, () => never> {
  const refusal = (name: string) =>
    function refuse(): never {
      throw notAvailable(`${owner}.${name}`, alternative);
    };
  return Object.fromEntries(names.map((name) => [name, refusal(name)]));
}

export function expectFunction(
  name: string,
  value: unknown,
): asserts value is (...args: unknown[]) => unknown {
  if (typeof value !== "function") throw invalidType(name, "of type function", value);
}

function describe(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  if (typeof value !== "string") return `type ${typeof value} (${String(value)})`;
  return `type string ('${value.length > 28 ? `${value.slice(0, 25).toWellFormed()}...` : value}')`;
}
