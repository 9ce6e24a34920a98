/** Deep equality as `assert.deepStrictEqual` and, with `strict` off, `assert.deepEqual` see it. */

import { bytesOf, isAnyArrayBuffer, isBoxedPrimitive, tagOf } from "./types.ts";

export function deepEqual(first: unknown, second: unknown, strict: boolean): boolean {
  /** Pairs under comparison, taken as equal when a cycle leads back to them. */
  const open = new Map<object, object>();

  function equal(a: unknown, b: unknown): boolean {
    if (Object.is(a, b)) return true;
    // biome-ignore lint/suspicious/noDoubleEquals: loose comparison is the point
    if (!isObject(a) || !isObject(b)) return !strict && !isObject(a) && !isObject(b) && a == b;
    if (tagOf(a) !== tagOf(b) || (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)))
      return false;
    if (ArrayBuffer.isView(a) || isAnyArrayBuffer(a))
      return bytesOf(a).toHex() === bytesOf(b as typeof a).toHex();
    if (open.get(a) === b) return true;
    open.set(a, b);
    const same = sameContents(a, b) && sameProperties(a, b);
    open.delete(a);
    return same;
  }

  function sameContents(a: object, b: object): boolean {
    const sameAt = (key: string) => equal(Reflect.get(a, key), Reflect.get(b, key));
    if (Array.isArray(a)) return sameAt("length");
    if (a instanceof Date || isBoxedPrimitive(a)) return Object.is(a.valueOf(), b.valueOf());
    if (a instanceof RegExp || tagOf(a).startsWith("URL")) return String(a) === String(b);
    if (a instanceof Error) return ["name", "message", "cause", "errors"].every(sameAt);
    if (a instanceof Set && b instanceof Set) return sameMembers(new Map(a.entries()), new Map(b.entries()));
    if (a instanceof Map && b instanceof Map) return sameMembers(a, b);
    return true;
  }

  function sameMembers(a: Map<unknown, unknown>, b: Map<unknown, unknown>): boolean {
    const unmatched = new Map(b);
    for (const entry of a) {
      const [key, value] = entry;
      const identical = unmatched.has(key) && equal(value, unmatched.get(key));
      const match = identical ? entry : unmatched.entries().find((other) => equal(entry, other));
      if (!match) return false;
      unmatched.delete(match[0]);
    }
    return unmatched.size === 0;
  }

  function sameProperties(a: object, b: object): boolean {
    const keysOf = (value: object) => (strict ? Reflect.ownKeys({ ...value }) : Object.keys(value));
    const keys = keysOf(a);
    const sameAt = (key: PropertyKey) =>
      Object.hasOwn(b, key) && equal(Reflect.get(a, key), Reflect.get(b, key));
    return keys.length === keysOf(b).length && keys.every(sameAt);
  }

  return equal(first, second);
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}
