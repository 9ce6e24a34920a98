/** Node's encodings of text as bytes. Each is one call into the engine or the worker, never a loop here. */

import { coded, invalidType } from "../errors.ts";
import { bytesToText, textToBytes } from "../natives.ts";
import { bytesOf } from "../types.ts";

const NAMES = {
  utf8: "utf8",
  "utf-8": "utf8",
  utf16le: "utf16le",
  "utf-16le": "utf16le",
  ucs2: "utf16le",
  "ucs-2": "utf16le",
  latin1: "latin1",
  binary: "latin1",
  ascii: "ascii",
  hex: "hex",
  base64: "base64",
  base64url: "base64url",
} as const;

export type Encoding = (typeof NAMES)[keyof typeof NAMES];

export function isEncoding(name: unknown): boolean {
  return typeof name === "string" && Object.hasOwn(NAMES, name.toLowerCase());
}

export function encodingNamed(name?: string | null): Encoding {
  if (!name) return "utf8";
  if (isEncoding(name)) return NAMES[name.toLowerCase() as keyof typeof NAMES];
  const hint = `To read bytes in another encoding, use new TextDecoder("gbk").decode(bytes) or the like.`;
  throw coded(new TypeError(`Unknown encoding: ${name}. ${hint}`), "ERR_UNKNOWN_ENCODING");
}

export function encode(text: string, name?: string | null): Uint8Array {
  const encoding = encodingNamed(name);
  switch (encoding) {
    case "hex":
      return fromHex(text);
    case "base64":
    case "base64url":
      return fromBase64(text);
    default:
      return textToBytes(encoding, text);
  }
}

// The engine takes only well-formed text. Node takes any, and tidying it first costs far more than decoding.

/** Stops at the first pair that is not hex. */
function fromHex(text: string): Uint8Array {
  try {
    return Uint8Array.fromHex(text);
  } catch {
    const end = text.search(/[^\da-f]|$/i);
    return Uint8Array.fromHex(text.slice(0, end - (end % 2)));
  }
}

/** Takes either alphabet, skips what is in neither, and stops at the padding. */
function fromBase64(text: string): Uint8Array {
  const standard = text.split("=", 1)[0].replaceAll("-", "+").replaceAll("_", "/");
  try {
    return Uint8Array.fromBase64(standard);
  } catch {
    const digits = standard.replace(/[^\w+/]+/g, "");
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }
}

export function decode(bytes: Uint8Array, name?: string | null): string {
  const encoding = encodingNamed(name);
  switch (encoding) {
    case "hex":
      return bytes.toHex();
    case "base64":
      return bytes.toBase64();
    case "base64url":
      return bytes.toBase64({ alphabet: "base64url", omitPadding: true });
    default:
      return bytesToText(encoding, bytes);
  }
}

/** The bytes of an argument that may be text or binary. */
export function toBytes(argument: string, data: unknown, encoding?: string | null): Uint8Array {
  if (typeof data === "string") return encode(data, encoding);
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  throw invalidType(argument, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}
