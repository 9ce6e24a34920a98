/** From a program's arguments to what the host is asked to start. */

import type { Body, Command } from "../core/calls.ts";
import { program as running } from "../host.ts";
import { invalidType, outOfRange } from "../node/errors.ts";
import { absolute, currentDirectory } from "../node/process/directory.ts";
import { bytesOf, isAnyArrayBuffer } from "../node/types.ts";

export interface Options {
  cwd?: string;
  env?: Record<string, unknown>;
  stdin?: unknown;
  /** In milliseconds. */
  timeout?: number;
}

export function commandOf(program: unknown, args: unknown, { cwd, env = {} }: Options): Command {
  if (typeof program !== "string") throw invalidType("program", "of type string", program);
  if (!Array.isArray(args)) throw invalidType("args", "an array, with one string for each argument", args);
  const odd = args.findIndex((arg) => typeof arg !== "string" && typeof arg !== "number");
  if (odd >= 0) throw invalidType(`args[${odd}]`, "of type string", args[odd]);

  // `{ ...process.env, A: "1" }` is a habit. What a child inherits is up to its rule, so only `A` is asked for.
  const inherited = running().env;
  const added = Object.entries(env).filter(
    ([name, value]) => value !== undefined && value !== inherited[name],
  );
  return {
    program,
    args: args.map(String),
    cwd: cwd ? absolute(cwd) : currentDirectory(),
    env: added.map(([name, value]) => [name, String(value)]),
  };
}

export function timeoutOf({ timeout }: Options): number | undefined {
  if (timeout === undefined || timeout === 0) return undefined;
  if (!Number.isFinite(timeout) || timeout < 0) throw outOfRange("timeout", "milliseconds", timeout);
  return Math.ceil(timeout);
}

export function bodyOf(input: unknown = ""): Body {
  if (typeof input === "string") return input;
  if (ArrayBuffer.isView(input) || isAnyArrayBuffer(input)) return bytesOf(input);
  throw invalidType("stdin", "a string or bytes", input);
}
