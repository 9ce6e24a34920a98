/** `node:readline`: the lines of a stream. There is no terminal to edit them on. */

import { EventEmitter } from "events";
import { absent, invalidType, notAvailable } from "./errors.ts";
import type { Readable } from "./stream/classes.ts";
import { StringDecoder } from "./string-decoder.ts";

export class Interface extends EventEmitter {
  readonly input: Readable;
  closed = false;
  #decoder = new StringDecoder();
  #unfinished = "";
  #afterReturn = false;

  constructor(options: Readable | { input: Readable }) {
    super();
    this.input = "input" in options ? options.input : options;
    if (typeof this.input?.on !== "function") throw invalidType("input", "a readable stream", this.input);
    this.input.on("data", this.#onData).on("end", this.#onEnd).on("error", this.#onError).resume();
  }

  #onData = (chunk: Uint8Array | string) => {
    const text = this.#decoder.write(chunk);
    if (text === "") return;
    const fresh = this.#afterReturn && text.startsWith("\n") ? text.slice(1) : text;
    this.#afterReturn = text.endsWith("\r");
    // Splitting at a plain string is several times faster than at a pattern.
    const lines = fresh.replaceAll("\r\n", "\n").replaceAll("\r", "\n").split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) this.emit("line", line);
  };

  #onEnd = () => {
    const last = this.#unfinished + this.#decoder.end();
    if (last !== "") this.emit("line", last);
    this.close();
  };

  #onError = (error: unknown) => this.emit("error", error);

  pause(): this {
    this.input.pause();
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.input.pause().off("data", this.#onData).off("end", this.#onEnd).off("error", this.#onError);
    this.emit("close");
  }

  question(): never {
    throw notAvailable("Asking at a prompt", "Take arguments from process.argv, or ask in your reply.");
  }

  prompt(): never {
    return this.question();
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    let lines: string[] = [];
    let taken = 0;
    let failure: unknown;
    let wake: (() => void) | undefined;
    const arrived = () => {
      wake?.();
      wake = undefined;
    };
    this.on("line", (line: string) => {
      // Reading rests until the program has caught up, so a large file is never held whole.
      if (lines.push(line) === 1) this.pause();
      arrived();
    });
    this.on("close", arrived).on("error", (error: unknown) => {
      failure = error;
      arrived();
    });
    const next = async (): Promise<IteratorResult<string>> => {
      while (taken === lines.length) {
        if (failure) throw failure;
        if (this.closed) return { done: true, value: undefined };
        [lines, taken] = [[], 0];
        this.resume();
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      return { done: false, value: lines[taken++] };
    };
    return {
      next,
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }
}

const lines = {
  Interface,
  createInterface: (options: Readable | { input: Readable }) => new Interface(options),
};

export const readline = {
  ...lines,
  promises: lines,
  ...absent(
    "readline",
    ["clearLine", "clearScreenDown", "cursorTo", "moveCursor"],
    "Output is plain text: print lines.",
  ),
};
