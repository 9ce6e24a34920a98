/** `structuredClone`. */

import { bytesOf, isBoxedPrimitive, tagOf } from "../types.ts";

type Copies = Map<object, unknown>;
type ViewClass = new (buffer: unknown, offset: number, length: number) => object;

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

export function structuredClone<T>(value: T, options?: { transfer?: ArrayBuffer[] }): T {
  const copy = clone(value, new Map());
  for (const buffer of options?.transfer ?? []) buffer.transfer();
  return copy as T;
}

function clone(value: unknown, copies: Copies): unknown {
  if (typeof value === "function" || typeof value === "symbol") throw refusal(String(value));
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);

  const kind = tagOf(value);
  const copy = emptyCopy(value, kind, copies);
  copies.set(value, copy);
  if (copy instanceof Map) {
    for (const [key, item] of value as typeof copy) copy.set(clone(key, copies), clone(item, copies));
  } else if (copy instanceof Set) {
    for (const item of value as typeof copy) copy.add(clone(item, copies));
  } else if (copy instanceof Error) {
    if ("cause" in value)
      Object.defineProperty(copy, "cause", { value: clone(value.cause, copies), writable: true });
  } else if (Array.isArray(copy) || copy.constructor === Object) {
    const [from, to] = [value, copy] as Record<string, unknown>[];
    for (const key of Object.keys(from)) {
      // Without a property of its own by this name, assigning would set the copy's prototype.
      if (key === "__proto__")
        Object.defineProperty(to, key, { writable: true, enumerable: true, configurable: true });
      to[key] = clone(from[key], copies);
    }
  }
  return copy;
}

/** A new object of the same kind, without the values that may lead back to it. */
function emptyCopy(value: object, kind: string, copies: Copies): object {
  if (kind === "Object") return {};
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return bytesOf(value).slice().buffer;
  if (ArrayBuffer.isView(value)) {
    const View: ViewClass = Reflect.get(globalThis, kind);
    return new View(
      clone(value.buffer, copies),
      value.byteOffset,
      Reflect.get(value, "length") ?? value.byteLength,
    );
  }
  if (value instanceof Error) {
    const copy = new (ERRORS.find((known) => known.name === value.name) ?? Error)(value.message);
    return Object.defineProperty(copy, "stack", { value: value.stack, writable: true, configurable: true });
  }
  if (isBoxedPrimitive(value)) return Object(value.valueOf());
  if (/^(Promise|Weak|Generator|URL|Blob|File)|Iterator$/.test(kind)) throw refusal(`#<${kind}>`);
  return {};
}

function refusal(what: string): Error {
  return new DOMException(`${what} could not be cloned.`, "DataCloneError");
}
