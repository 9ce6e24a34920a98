/** `TextEncoder` and `TextDecoder`, the latter for every encoding that browsers read. */

import { coded, invalidType, notAvailable } from "../errors.ts";
import { decodeAs, encodingForLabel, textToBytes, unfinishedBytes } from "../natives.ts";
import { bytesOf, isAnyArrayBuffer } from "../types.ts";

export class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text = ""): Uint8Array {
    return textToBytes("utf8", String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const fitting = this.encode(text.slice(0, target.length + 1)).subarray(0, target.length);
    const whole = fitting.subarray(0, fitting.length - unfinishedBytes("utf-8", fitting));
    target.set(whole);
    return { read: decodeAs("utf-8", false, whole)?.length ?? 0, written: whole.length };
  }
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #held = new Uint8Array();
  #atStart = true;

  constructor(label = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const encoding = encodingForLabel(String(label));
    if (!encoding)
      throw coded(new RangeError(`The "${label}" encoding is not supported`), "ERR_ENCODING_NOT_SUPPORTED");
    this.encoding = encoding;
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  decode(
    input: ArrayBufferLike | ArrayBufferView = new Uint8Array(),
    options?: { stream?: boolean },
  ): string {
    if (!ArrayBuffer.isView(input) && !isAnyArrayBuffer(input)) {
      throw invalidType("input", "an instance of SharedArrayBuffer, ArrayBuffer or ArrayBufferView", input);
    }
    if (options?.stream && this.encoding === "iso-2022-jp") {
      throw notAvailable("Decoding ISO-2022-JP in pieces", "Decode all the bytes in one call.");
    }
    const bytes = this.#afterHeld(bytesOf(input));
    const end = bytes.length - (options?.stream ? unfinishedBytes(this.encoding, bytes) : 0);
    this.#held = bytes.slice(end);
    const text = decodeAs(this.encoding, this.fatal, bytes.subarray(0, end));
    if (text === null) {
      const message = `The encoded data was not valid for encoding ${this.encoding}`;
      throw coded(new TypeError(message), "ERR_ENCODING_INVALID_ENCODED_DATA");
    }
    const marked = this.#atStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#atStart = !options?.stream || (this.#atStart && text === "");
    return marked ? text.slice(1) : text;
  }

  #afterHeld(bytes: Uint8Array): Uint8Array {
    if (this.#held.length === 0) return bytes;
    const joined = new Uint8Array(this.#held.length + bytes.length);
    joined.set(this.#held);
    joined.set(bytes, this.#held.length);
    return joined;
  }
}
