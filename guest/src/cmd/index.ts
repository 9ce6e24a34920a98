/** The global `Cmd`: native programs, started by argument list. */

import type { Body, Pipeline } from "../core/calls.ts";
import { callAsync } from "../host.ts";
import type { Buffer } from "../node/buffer/buffer.ts";
import { invalidType } from "../node/errors.ts";
import { Job } from "./job.ts";
import { asText, complete, type Output } from "./output.ts";
import { bodyOf, commandOf, type Options, timeoutOf } from "./request.ts";

const OPTIONS = ["cwd", "env", "stdin", "timeout"];

/** Describes a command. Nothing starts until it is awaited, or one of its methods says so. */
export function Cmd(program: unknown, args: unknown = [], options: Options = {}): Command {
  const command = commandOf(program, args, options);
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new TypeError(`Cmd has no option "${unknown}". It has ${OPTIONS.join(", ")}.`);
  return new Command({ commands: [command], timeoutMs: timeoutOf(options) }, bodyOf(options.stdin));
}

class Command {
  #pipeline: Pipeline;
  #stdin: Body;

  constructor(pipeline: Pipeline, stdin: Body) {
    this.#pipeline = pipeline;
    this.#stdin = stdin;
  }

  /** Feeds this command's output to `next`. The shorter of their timeouts holds for both. */
  pipe(next: unknown): Command {
    if (!(next instanceof Command)) throw invalidType("next", "a Cmd(program, args)", next);
    if (next.#stdin.length > 0) throw new TypeError("Only the first command of a pipe can have stdin.");
    const both = [this.#pipeline, next.#pipeline];
    const timeouts = both.flatMap(({ timeoutMs }) => timeoutMs ?? []);
    const timeoutMs = timeouts.length > 0 ? Math.min(...timeouts) : undefined;
    return new Command({ commands: both.flatMap(({ commands }) => commands), timeoutMs }, this.#stdin);
  }

  async output(): Promise<Output<string>> {
    return asText(await this.bytes());
  }

  async bytes(): Promise<Output<Buffer>> {
    // Made now, while the caller's line is still on the stack.
    const failure = new Error();
    return complete(await callAsync("execute", this.#pipeline, this.#stdin), this.#pipeline, failure);
  }

  async spawn(): Promise<Job> {
    return new Job((await callAsync("startJob", this.#pipeline, this.#stdin)).value);
  }

  // biome-ignore lint/suspicious/noThenProperty: `await Cmd(…)` would otherwise do nothing, and say nothing
  then(resolve: (output: Output<string>) => unknown, reject: (error: unknown) => unknown): Promise<unknown> {
    return this.output().then(resolve, reject);
  }
}
