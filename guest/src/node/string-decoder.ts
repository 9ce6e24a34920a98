/** `node:string_decoder`: text from chunks that may end inside a character. */

import { Buffer } from "./buffer/buffer.ts";
import { decode, type Encoding, encodingNamed, toBytes } from "./buffer/encodings.ts";
import { unfinishedBytes } from "./natives.ts";

export class StringDecoder {
  encoding: Encoding;
  #held: Uint8Array = new Uint8Array();

  constructor(encoding?: string) {
    this.encoding = encodingNamed(encoding);
  }

  write(chunk: ArrayBufferView | string): string {
    if (typeof chunk === "string") return chunk;
    const bytes = Buffer.concat([this.#held, toBytes("buf", chunk)]);
    const end = bytes.length - this.#unfinished(bytes);
    this.#held = bytes.subarray(end);
    return decode(bytes.subarray(0, end), this.encoding);
  }

  end(chunk?: ArrayBufferView | string): string {
    const text = (chunk === undefined ? "" : this.write(chunk)) + decode(this.#held, this.encoding);
    this.#held = new Uint8Array();
    return text;
  }

  #unfinished(bytes: Uint8Array): number {
    if (this.encoding.startsWith("base64")) return bytes.length % 3;
    if (this.encoding === "utf16le") return unfinishedBytes("utf-16le", bytes);
    return this.encoding === "utf8" ? unfinishedBytes("utf-8", bytes.subarray(-4)) : 0;
  }
}
