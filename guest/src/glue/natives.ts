/** What the module's functions share: their way to `crates/sandbox/src/glue`, and their kinds of argument. */

import type { Content } from "moltbot";
import { type Answer, type Body, decodeUtf8, encodeUtf8, Fault, native } from "../host.ts";
import { invalidType } from "../node/errors.ts";
import { readFile, writeFile } from "../node/fs/files.ts";
import { mkdir } from "../node/fs/folders.ts";
import { path as paths } from "../node/path.ts";

/** `who` starts the message of a fault: the function that the program called, and its file if any. */
export function call<Value>(who: string, name: string, params: unknown, body?: Body): Answer<Value> {
  try {
    return native(`glue.${name}`, params, body);
  } catch (error) {
    throw error instanceof Fault ? new Fault(error.code, `${who}: ${error.message}`) : error;
  }
}

export function callForText(who: string, name: string, params: unknown, body?: Body): string {
  return decodeUtf8(call(who, name, params, body).body);
}

export function callForJson<Value>(who: string, name: string, params: unknown, body?: Body): Value {
  return JSON.parse(callForText(who, name, params, body));
}

export function bodyOf(content: Content): Body {
  if (typeof content === "string" || content instanceof Uint8Array) return content;
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  throw invalidType("content", "a string or bytes", content);
}

export function bytesOf(content: Content): Uint8Array {
  const body = bodyOf(content);
  return typeof body === "string" ? encodeUtf8(body) : body;
}

export function read(path: string): Uint8Array {
  return readFile(path) as Uint8Array;
}

/** Makes the file's folder if need be. */
export function save(path: string, content: Uint8Array): void {
  try {
    writeFile(path, content);
  } catch (error) {
    if ((error as { code?: string }).code !== "ENOENT") throw error;
    mkdir(paths.dirname(path), { recursive: true });
    writeFile(path, content);
  }
}

/** For formats that are never text, so that a string can only be a path. */
export function fileOrBytes(source: Content): Uint8Array {
  return typeof source === "string" ? read(source) : bytesOf(source);
}

/** An option that is guessed from another library must not be dropped in silence. */
export function checkOptions(who: string, options: object, known: string[]): void {
  if (typeof options !== "object" || options === null) throw invalidType("options", "an object", options);
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`${who} has no option "${unknown}". It has: ${known.join(", ")}.`);
}

/** A forgotten `await` would otherwise turn into `{}`. */
export function jsonOf(value: unknown): string {
  if (value instanceof Promise) throw invalidType("value", "awaited first", value);
  return JSON.stringify(value) ?? "null";
}
