// All that the library may use of the world outside JavaScript.
//
// The library is evaluated once, and every run starts from a snapshot of the result. So top-level code is
// free at run time and may build tables and call `native`, but it must not call the host, write output, or
// read the clock, `Math.random` or `program()`. Do that when asked, or in `Library.start`.

export type { Answer, Body, Calls, DirEntry, FileKind, Position, Stat } from "./core/calls.ts";
export { callAsync, callSync, Fault, native } from "./core/calls.ts";
export type { Library } from "./core/library.ts";
export { nextTick, setImmediateTask, setTimer, type Task } from "./core/loop.ts";
export { createRequire } from "./core/modules.ts";
export { exit, lifecycle, type Program, program } from "./core/process.ts";
export { builtinNames } from "./core/resolve.ts";

import { engine } from "./core/engine.ts";

/** Writes to the program's output at once. Text is encoded as UTF-8. */
export function write(stream: "stdout" | "stderr", data: string | Uint8Array): void {
  engine[stream](data);
}

/** Encodes at native speed. A lone surrogate becomes U+FFFD. */
export const encodeUtf8: (text: string) => Uint8Array<ArrayBuffer> = engine.encodeUtf8;

/** Decodes at native speed. Invalid bytes become U+FFFD, and a byte order mark is kept. */
export const decodeUtf8: (bytes: Uint8Array) => string = engine.decodeUtf8;

/** Milliseconds since the run started, on a clock that never goes back. */
export const now: () => number = engine.now;

/** Looks into a promise without waiting for it or marking it as handled. */
export function peekPromise(promise: Promise<unknown>): {
  state: "pending" | "fulfilled" | "rejected";
  value: unknown;
} {
  const [state, value] = engine.peekPromise(promise);
  return { state: (["pending", "fulfilled", "rejected"] as const)[state], value };
}
