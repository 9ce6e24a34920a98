/** `Blob` and `File`, held in memory. */

import { Buffer } from "../buffer/buffer.ts";
import { encode } from "../buffer/encodings.ts";
import { notAvailable } from "../errors.ts";
import { custom } from "../inspect/options.ts";
import { bytesOf, isAnyArrayBuffer } from "../types.ts";
import { TextDecoder } from "./text.ts";

export class Blob {
  #bytes: Uint8Array;
  #type: string;

  constructor(parts: Iterable<unknown> = [], options?: { type?: string }) {
    const chunks = Array.from(parts, (part) => {
      if (part instanceof Blob) return part.#bytes;
      return ArrayBuffer.isView(part) || isAnyArrayBuffer(part) ? bytesOf(part) : encode(String(part));
    });
    this.#bytes = bytesOf(Buffer.concat(chunks));
    this.#type = options?.type?.toLowerCase() ?? "";
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type = ""): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return this.#bytes.slice();
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return this.#bytes.slice().buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#bytes);
  }

  stream(): never {
    throw notAvailable("Blob.stream", "Use text(), bytes() or arrayBuffer().");
  }

  get [Symbol.toStringTag](): string {
    return this.constructor.name;
  }

  [custom](_depth: number, options: object, inspect: (value: unknown, options: object) => string): string {
    return `${this.constructor.name} ${inspect({ size: this.size, type: this.type, ...(this as object) }, options)}`;
  }
}

export class File extends Blob {
  readonly name: string;
  readonly lastModified: number;

  constructor(parts: Iterable<unknown>, name: string, options?: { type?: string; lastModified?: number }) {
    super(parts, options);
    this.name = String(name);
    this.lastModified = options?.lastModified ?? Date.now();
  }
}
