// Host calls, which leave the worker, and native functions, which do not.

import { engine, type RawAnswer } from "./engine.ts";
import type { Calls } from "./host-calls.ts";
import { awaitAnswer } from "./loop.ts";

export type * from "./host-calls.ts";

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
