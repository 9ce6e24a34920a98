/** The reading side of a `ReadableStream`, over a body that has arrived whole. */

import { absent } from "../node/errors.ts";

const CHUNK_BYTES = 64 * 1024;

interface Reader {
  read(): Promise<IteratorResult<Uint8Array, void>>;
  cancel(): Promise<void>;
  releaseLock(): void;
}

export class BodyStream {
  #chunks: AsyncGenerator<Uint8Array, void>;
  #locked = false;

  constructor(read: () => Promise<Uint8Array>) {
    this.#chunks = chunksOf(read);
  }

  get locked(): boolean {
    return this.#locked;
  }

  getReader(): Reader {
    if (this.#locked) throw new TypeError("Invalid state: ReadableStream is locked");
    this.#locked = true;
    return {
      read: () => this.#chunks.next(),
      cancel: () => this.cancel(),
      releaseLock: () => {
        this.#locked = false;
      },
    };
  }

  async cancel(): Promise<void> {
    await this.#chunks.return();
  }

  [Symbol.asyncIterator](): AsyncGenerator<Uint8Array, void> {
    return this.#chunks;
  }

  get [Symbol.toStringTag](): string {
    return "ReadableStream";
  }
}

// No `pipeThrough`, by which `node:stream` would take this for a whole web stream and not an iterable.
Object.assign(BodyStream.prototype, absent("body", ["pipeTo", "tee"], "Use for await, or getReader()."));

async function* chunksOf(read: () => Promise<Uint8Array>): AsyncGenerator<Uint8Array, void> {
  const bytes = await read();
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.slice(at, at + CHUNK_BYTES);
}
