/** A command in the background. It outlives the program, and the `process` tool knows it by its `id`. */

import type { JobAction } from "../core/calls.ts";
import { callAsync } from "../host.ts";
import { asText, type Output, split } from "./output.ts";
import { bodyOf } from "./request.ts";

export class Job {
  constructor(readonly id: number) {}

  /** What it has written since the last look. */
  poll(): Promise<Output<string>> {
    return this.#look("poll");
  }

  /** Ends its input, waits for it, and then polls. */
  wait(): Promise<Output<string>> {
    return this.#look("wait");
  }

  /** Kills it with its descendants, and then polls. */
  kill(): Promise<Output<string>> {
    return this.#look("kill");
  }

  async write(input: unknown): Promise<void> {
    await callAsync("writeJob", { id: this.id }, bodyOf(input));
  }

  async #look(action: JobAction): Promise<Output<string>> {
    return asText(split(await callAsync("job", { id: this.id, action })));
  }
}
