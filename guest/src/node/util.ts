/** `node:util`. */

import "./global.ts";
import { parseArgs } from "@pkgjs/parseargs";
import { deepEqual } from "./deep-equal.ts";
import { format, formatWithOptions } from "./inspect/format.ts";
import { inspect } from "./inspect/index.ts";
import { stripVTControlCharacters } from "./inspect/width.ts";
import process from "./process/index.ts";
import { callbackify, promisify } from "./promisify.ts";
import { isAnyArrayBuffer, isBoxedPrimitive, isTypedArray, tagOf } from "./types.ts";
import { TextDecoder, TextEncoder } from "./web/text.ts";

const TAGGED =
  "ArrayBuffer SharedArrayBuffer DataView Date Map Set WeakMap WeakSet Promise RegExp Int8Array Int16Array " +
  "Int32Array Uint8Array Uint8ClampedArray Uint16Array Uint32Array Float32Array Float64Array BigInt64Array " +
  "BigUint64Array";

const tagged = (pattern: string) => {
  const whole = new RegExp(`^${pattern}$`);
  return (value: unknown) => Object(value) === value && whole.test(tagOf(value));
};

export const types = {
  ...Object.fromEntries(TAGGED.split(" ").map((tag) => [`is${tag}`, tagged(tag)])),
  ...Object.fromEntries(
    ["Number", "String", "Boolean", "Symbol", "BigInt"].map((tag) => [`is${tag}Object`, tagged(tag)]),
  ),
  isAnyArrayBuffer,
  isArrayBufferView: ArrayBuffer.isView,
  isBoxedPrimitive,
  isTypedArray,
  isNativeError: Error.isError,
  isArgumentsObject: tagged("Arguments"),
  isAsyncFunction: tagged("Async(Generator)?Function"),
  isGeneratorFunction: tagged("(Async)?GeneratorFunction"),
  isGeneratorObject: tagged("(Async)?Generator"),
  isMapIterator: tagged("Map Iterator"),
  isSetIterator: tagged("Set Iterator"),
  isModuleNamespaceObject: tagged("Module"),
};

function inherits(child: { prototype: object }, parent: { prototype: object }): void {
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

function deprecate(original: (...args: unknown[]) => unknown, message: string) {
  let warned = false;
  return function deprecated(this: unknown, ...args: unknown[]) {
    if (!warned) process.emitWarning(message, "DeprecationWarning");
    warned = true;
    return new.target ? Reflect.construct(original, args) : original.apply(this, args);
  };
}

export const util = {
  inspect,
  format,
  formatWithOptions,
  stripVTControlCharacters,
  promisify,
  callbackify,
  parseArgs,
  types,
  inherits,
  deprecate,
  TextDecoder,
  TextEncoder,
  isArray: Array.isArray,
  isDeepStrictEqual: (a: unknown, b: unknown) => deepEqual(a, b, true),
  toUSVString: (text: unknown) => String(text).toWellFormed(),
  // Node, too, leaves text plain when the output is not a terminal.
  styleText: (_style: unknown, text: string) => text,
};
