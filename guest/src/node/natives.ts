/** Typed doors to `crates/sandbox/src/natives/node`. */

import { decodeUtf8, encodeUtf8, native } from "../host.ts";

type TextEncoding = "utf8" | "utf16le" | "latin1" | "ascii";

export function textToBytes(encoding: TextEncoding, text: string): Uint8Array {
  return encoding === "utf8" ? encodeUtf8(text) : native("node.textToBytes", encoding, text).body;
}

export function bytesToText(encoding: TextEncoding, bytes: Uint8Array): string {
  return decodeUtf8(encoding === "utf8" ? bytes : native("node.bytesToText", encoding, bytes).body);
}

/** The standard name for one of an encoding's many labels. */
export function encodingForLabel(label: string): string | null {
  return label === "utf-8" ? label : native<string | null>("node.encodingForLabel", label).value;
}

/** Decodes, keeping a byte order mark. With `fatal`, invalid bytes give null. */
export function decodeAs(encoding: string, fatal: boolean, bytes: Uint8Array): string | null {
  if (encoding === "utf-8" && !fatal) return decodeUtf8(bytes);
  const { value: valid, body } = native<boolean>("node.decode", encoding, bytes);
  return valid || !fatal ? decodeUtf8(body) : null;
}

/** How many bytes at the end begin a character without finishing it. */
export function unfinishedBytes(encoding: string, bytes: Uint8Array): number {
  return native<number>("node.unfinishedBytes", encoding, bytes).value;
}

export interface UrlParts {
  href: string;
  origin: string;
  protocol: string;
  username: string;
  password: string;
  host: string;
  hostname: string;
  port: string;
  pathname: string;
  search: string;
  hash: string;
}

export function parseUrl(input: string, base?: string): UrlParts | null {
  const params = { input: input.toWellFormed(), base: base?.toWellFormed() };
  return native<UrlParts | null>("node.parseUrl", params).value;
}

export function setUrlPart(href: string, part: keyof UrlParts, value: string): UrlParts {
  return native<UrlParts>("node.setUrlPart", { href, part, value: value.toWellFormed() }).value;
}

export function domainTo(form: "ascii" | "unicode", domain: string): string {
  return native<string>("node.domainTo", form, domain).value;
}

/** Unlike `decodeURIComponent`, lets a stray `%` stand. */
export function percentDecode(text: string): string {
  return text.replace(/(?:%[\da-f]{2})+/gi, (run) => decodeUtf8(Uint8Array.fromHex(run.replaceAll("%", ""))));
}

/** Feeds bytes to a hash, and returns its state for the next call or, with `finish`, its digest. */
export function hash(
  algorithm: string,
  state: Uint8Array | null,
  bytes: Uint8Array,
  finish: boolean,
): Uint8Array {
  return native("node.hash", { algorithm, state: state?.toBase64(), finish }, bytes).body;
}

export function random(length: number): Uint8Array {
  return native("node.random", length).body;
}

export type Compression = "gzip" | "zlib" | "raw";

export function compress(format: Compression, level: number, bytes: Uint8Array): Uint8Array {
  return native("node.compress", { format, level }, bytes).body;
}

export function decompress(format: Compression, bytes: Uint8Array): Uint8Array {
  return native("node.decompress", format, bytes).body;
}
