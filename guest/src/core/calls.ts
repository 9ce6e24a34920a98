// Host calls, which leave the worker, and native functions, which do not.

import { engine, type RawAnswer } from "./engine.ts";
import { awaitAnswer } from "./loop.ts";

export type FileKind = "file" | "dir" | "link" | "other";
export type Position = "replace" | "createNew" | "append" | { at: number };

export interface Stat {
  kind: FileKind;
  size: number;
  mode: number;
  modifiedMs: number;
}

export interface DirEntry {
  name: string;
  kind: FileKind;
}

export type Redirect = "follow" | "manual" | "error";
export type JobAction = "poll" | "wait" | "kill";
type Pairs = [string, string][];

export interface ResponseHead {
  status: number;
  statusText: string;
  url: string;
  redirected: boolean;
  headers: Pairs;
}

export interface Command {
  program: string;
  args: string[];
  cwd: string;
  env: Pairs;
}

export interface Pipeline {
  commands: Command[];
  timeoutMs?: number;
}

export interface Ended {
  code: number | null;
  stdoutBytes: number;
  truncated: boolean;
  timedOut: boolean;
}

/** Each call's parameters and answer. `crates/sandbox/src/calls.rs` says what they mean. */
export interface Calls {
  readFile: [{ path: string; offset?: number; length?: number }, null];
  writeFile: [{ path: string; position: Position; mode?: number }, null];
  truncate: [{ path: string; length: number }, null];
  stat: [{ path: string; follow: boolean }, Stat];
  readDir: [{ path: string }, DirEntry[]];
  makeDir: [{ path: string; recursive: boolean; mode?: number }, string | null];
  remove: [{ path: string; what: "file" | "emptyDir" | "tree" }, null];
  rename: [{ from: string; to: string }, null];
  copyFile: [{ from: string; to: string; exclusive: boolean }, null];
  symlink: [{ target: string; path: string }, null];
  readLink: [{ path: string }, string];
  realPath: [{ path: string }, string];
  chmod: [{ path: string; mode: number }, null];
  setModified: [{ path: string; modifiedMs: number }, null];
  tool: [{ name: string; args: unknown }, unknown];
  fetch: [{ id: number; method: string; url: string; headers: Pairs; redirect: Redirect }, ResponseHead];
  abortFetch: [{ id: number }, null];
  execute: [Pipeline, Ended];
  startJob: [Pipeline, number];
  job: [{ id: number; action: JobAction }, Ended];
  writeJob: [{ id: number }, null];
}

/** Bytes, or text to be sent as UTF-8. */
export type Body = string | Uint8Array;

export interface Answer<Value> {
  value: Value;
  body: Uint8Array<ArrayBuffer>;
}

/** A failed host call or native function. */
export class Fault extends Error {
  /** A POSIX name such as `ENOENT`, or what the native function chose. */
  code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** Makes a host call and blocks until it is answered. Throws a `Fault`. */
export function callSync<Name extends keyof Calls>(
  call: Name,
  params: Calls[Name][0],
  body: Body = "",
): Answer<Calls[Name][1]> {
  return open(engine.receive(engine.send(JSON.stringify({ call, ...params }), body)));
}

/** Makes a host call, which keeps the program alive until it is answered. Rejects with a `Fault`. */
export async function callAsync<Name extends keyof Calls>(
  call: Name,
  params: Calls[Name][0],
  body: Body = "",
): Promise<Answer<Calls[Name][1]>> {
  // By the time of the answer the caller is off the stack, and a fault should name its line.
  const origin = new Error();
  const answer = await awaitAnswer(engine.send(JSON.stringify({ call, ...params }), body));
  return open(answer, origin);
}

/** Calls a function in `crates/sandbox/src/natives`. Throws a `Fault`. */
export function native<Value = null>(
  name: `${"node" | "intl" | "glue"}.${string}`,
  params: unknown = null,
  body: Body = "",
): Answer<Value> {
  return open(engine.native(name, JSON.stringify(params), body));
}

function open<Value>([json, body]: RawAnswer, origin?: Error): Answer<Value> {
  const result: { Ok: Value } | { Err: { code: string; message: string } } = JSON.parse(json);
  if ("Ok" in result) return { value: result.Ok, body };
  const fault = new Fault(result.Err.code, result.Err.message);
  if (origin) fault.stack = origin.stack?.replace("Error", () => `Error: ${fault.message}`);
  throw fault;
}
