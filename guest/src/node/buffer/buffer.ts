/** `Buffer`. The one on npm converts text byte by byte, which takes an interpreter seconds for a few megabytes. */

import { coded, invalidType, outOfRange } from "../errors.ts";
import { custom } from "../inspect/options.ts";
import { showBytes } from "../inspect/primitives.ts";
import { bytesOf, isAnyArrayBuffer } from "../types.ts";
import { decode, encode, encodingNamed, isEncoding, toBytes } from "./encodings.ts";
import { addNumberMethods } from "./numbers.ts";

type Needle = string | number | Uint8Array;

// Buffer's `from`, `slice` and others take other arguments than those of Uint8Array.
const Bytes = Uint8Array as new (...args: unknown[]) => Uint8Array;

export class Buffer extends Bytes {
  static poolSize = 8192;
  static isEncoding = isEncoding;

  constructor(source?: unknown, offsetOrEncoding?: number | string, length?: number) {
    super(
      typeof source === "string" ? encode(source, offsetOrEncoding as string) : source,
      offsetOrEncoding,
      length,
    );
  }

  static from(source: unknown, offsetOrEncoding?: number | string, length?: number): Buffer {
    if (typeof source === "string")
      return asBuffer(encode(source, typeof offsetOrEncoding === "string" ? offsetOrEncoding : null));
    if (source instanceof String) return Buffer.from(String(source), offsetOrEncoding);
    if (isAnyArrayBuffer(source)) return new Buffer(source, offsetOrEncoding, length);
    const { type, data, length: count } = Object(source);
    if (typeof source === "object" && typeof count === "number") return new Buffer(source);
    if (type === "Buffer" && Array.isArray(data)) return new Buffer(data);
    const expected = "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object";
    const error = invalidType("first", expected, source);
    error.message = error.message.replace('"first"', "first");
    throw error;
  }

  static alloc(size: number, fill?: Needle, encoding?: string): Buffer {
    if (typeof size !== "number") throw invalidType("size", "of type number", size);
    if (!(size >= 0)) throw outOfRange("size", ">= 0 && <= 4294967296", size);
    return fill === undefined ? new Buffer(size) : new Buffer(size).fill(fill, 0, size, encoding);
  }

  static allocUnsafe = (size: number): Buffer => Buffer.alloc(size);
  static allocUnsafeSlow = Buffer.allocUnsafe;

  static isBuffer(value: unknown): value is Buffer {
    return value instanceof Buffer;
  }

  static byteLength(source: unknown, encoding?: string): number {
    return (isAnyArrayBuffer(source) ? source : toBytes("string", source, encoding)).byteLength;
  }

  static concat(list: Uint8Array[], length?: number): Buffer {
    if (!Array.isArray(list)) throw invalidType("list", "an instance of Array", list);
    const parts = list.map((part, i) => expectBytes(`list[${i}]`, part));
    const whole = new Buffer(length ?? parts.reduce((sum, part) => sum + part.length, 0));
    let offset = 0;
    for (const part of parts) offset += copyInto(whole, offset, part);
    return whole;
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    // Hex sorts as the bytes do, and the engine compares it natively.
    const [left, right] = [expectBytes("buf1", a).toHex(), expectBytes("buf2", b).toHex()];
    return Number(left > right) - Number(left < right);
  }

  override toString(encoding?: string, start = 0, end = this.length): string {
    return decode(bytesOf(this).subarray(Math.max(start, 0), Math.max(end, 0)), encoding);
  }

  toJSON(): { type: "Buffer"; data: number[] } {
    return { type: "Buffer", data: Array.from(this) };
  }

  [custom](): string {
    return `<Buffer ${showBytes(this, 50)}>`;
  }

  override slice(start?: number, end?: number): Uint8Array<ArrayBuffer> {
    return this.subarray(start, end) as Uint8Array<ArrayBuffer>;
  }

  equals(other: Uint8Array): boolean {
    return this.length === expectBytes("otherBuffer", other).length && Buffer.compare(this, other) === 0;
  }

  compare(
    target: Uint8Array,
    targetStart?: number,
    targetEnd?: number,
    start?: number,
    end?: number,
  ): number {
    return Buffer.compare(
      this.subarray(start, end),
      expectBytes("target", target).subarray(targetStart, targetEnd),
    );
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    return copyInto(expectBytes("target", target), targetStart, this.subarray(start, end));
  }

  write(text: string, ...rest: (number | string | undefined)[]): number {
    const { numbers, encoding } = splitEncoding(rest);
    const [offset = 0, most = Infinity] = numbers;
    if (offset < 0 || offset > this.length) throw outOfRange("offset", `>= 0 && <= ${this.length}`, offset);
    const bytes = encode(text, encoding);
    let count = Math.min(bytes.length, most, this.length - offset);
    // A character that does not fit is left out whole.
    if (encodingNamed(encoding) === "utf8") while (((bytes[count] ?? 0) & 0xc0) === 0x80) count--;
    if (encodingNamed(encoding) === "utf16le") count -= count % 2;
    return copyInto(this, offset, bytes.subarray(0, count));
  }

  override fill(value: Needle, ...rest: (number | string | undefined)[]): this {
    const { numbers, encoding } = splitEncoding(rest);
    const range = bytesOf(this).subarray(numbers[0], numbers[1]);
    const pattern = needleBytes(value, encoding);
    if (pattern.length === 0) range.fill(0);
    for (let done = copyInto(range, 0, pattern); done > 0 && done < range.length; done *= 2) {
      range.copyWithin(done, 0, done);
    }
    return this;
  }

  override indexOf(value: Needle, ...rest: (number | string | undefined)[]): number {
    const { numbers, encoding } = splitEncoding(rest);
    if (typeof value === "number") return super.indexOf(value & 255, numbers[0]);
    const needle = needleBytes(value, encoding);
    if (needle[0] === undefined) return Math.min(numbers[0] ?? 0, this.length);
    let at = super.indexOf(needle[0], numbers[0]);
    while (at >= 0 && !startsAt(this, at, needle)) at = super.indexOf(needle[0], at + 1);
    return at;
  }

  override lastIndexOf(value: Needle, ...rest: (number | string | undefined)[]): number {
    const { numbers, encoding } = splitEncoding(rest);
    const needle = needleBytes(value, encoding);
    if (needle[0] === undefined) return Math.min(numbers[0] ?? this.length, this.length);
    let at = super.lastIndexOf(needle[0], numbers[0] ?? this.length);
    while (at >= 0 && !startsAt(this, at, needle)) at = at === 0 ? -1 : super.lastIndexOf(needle[0], at - 1);
    return at;
  }

  override includes(value: Needle, ...rest: (number | string | undefined)[]): boolean {
    return this.indexOf(value, ...rest) >= 0;
  }

  swap16(): this {
    return swap(this, 2);
  }

  swap32(): this {
    return swap(this, 4);
  }

  swap64(): this {
    return swap(this, 8);
  }
}
addNumberMethods(Buffer.prototype);

/** The same memory, as a Buffer. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return new Buffer(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Bytes as Node's functions return them: text if an encoding is named, else a Buffer. */
export function bufferOrText(bytes: Uint8Array, encoding?: string | null): Buffer | string {
  return encoding && encoding !== "buffer" ? decode(bytes, encoding) : asBuffer(bytes);
}

function expectBytes(name: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw invalidType(name, "an instance of Buffer or Uint8Array", value);
}

function copyInto(target: Uint8Array, offset: number, source: Uint8Array): number {
  const count = Math.max(Math.min(source.length, target.length - offset), 0);
  if (count > 0) target.set(count === source.length ? source : source.subarray(0, count), offset);
  return count;
}

/** An encoding may follow any number of the optional offsets. */
function splitEncoding(rest: (number | string | undefined)[]) {
  const encoding = rest.find((argument) => typeof argument === "string");
  return { encoding, numbers: rest.filter((argument) => typeof argument !== "string") };
}

function needleBytes(value: Needle, encoding?: string): Uint8Array {
  return typeof value === "number" ? Uint8Array.of(value) : toBytes("value", value, encoding);
}

function startsAt(bytes: Uint8Array, at: number, needle: Uint8Array): boolean {
  for (let i = 1; i < needle.length; i++) if (bytes[at + i] !== needle[i]) return false;
  return true;
}

function swap<T extends Uint8Array>(buffer: T, size: number): T {
  if (buffer.length % size) {
    throw coded(
      new RangeError(`Buffer size must be a multiple of ${size * 8}-bits`),
      "ERR_INVALID_BUFFER_SIZE",
    );
  }
  const bytes = bytesOf(buffer);
  for (let at = 0; at < bytes.length; at += size) bytes.subarray(at, at + size).reverse();
  return buffer;
}
