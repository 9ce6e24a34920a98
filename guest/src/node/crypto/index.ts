/** `node:crypto` and the `crypto` global: hashes and randomness. */

import { asBuffer, type Buffer } from "../buffer/buffer.ts";
import { absent, coded, invalidType, outOfRange } from "../errors.ts";
import { random } from "../natives.ts";
import { type Operation, withCallback } from "../promisify.ts";
import { bytesOf } from "../types.ts";
import { digestOf, getHashes, Hash, Hmac } from "./hash.ts";

const INSTEAD =
  "There are hashes (createHash, createHmac, subtle.digest) and random values, but no ciphers or keys.";
const NODE_ABSENT =
  "createCipheriv createDecipheriv createSign createVerify sign verify createPublicKey createPrivateKey " +
  "createSecretKey generateKeyPair generateKeyPairSync publicEncrypt privateDecrypt pbkdf2 pbkdf2Sync " +
  "scrypt scryptSync hkdf hkdfSync createECDH createDiffieHellman X509Certificate";
const WEB_ABSENT = "encrypt decrypt sign verify generateKey importKey exportKey deriveKey deriveBits";

function randomBytes(size: number): Buffer {
  if (typeof size !== "number") throw invalidType("size", "of type number", size);
  if (!(size >= 0)) throw outOfRange("size", ">= 0 && <= 2147483647", size);
  return asBuffer(random(Math.floor(size)));
}

function randomFillSync<T extends ArrayBufferView>(target: T, offset = 0, size?: number): T {
  const bytes = bytesOf(target).subarray(offset, size === undefined ? size : offset + size);
  bytes.set(random(bytes.length));
  return target;
}

function randomInt(first: number, second?: number): number {
  const [min, max] = second === undefined ? [0, first] : [first, second];
  if (!Number.isSafeInteger(min)) throw invalidType("min", "a safe integer", min);
  if (!Number.isSafeInteger(max)) throw invalidType("max", "a safe integer", max);
  const range = max - min;
  if (range <= 0 || range >= 2 ** 48)
    throw outOfRange("max", `greater than the value of "min" (${min}), by under 2 ** 48`, max);
  // Draws beyond the last whole multiple of the range would favour small results.
  const limit = 2 ** 48 - (2 ** 48 % range);
  while (true) {
    const draw = Number.parseInt(random(6).toHex(), 16);
    if (draw < limit) return min + (draw % range);
  }
}

function randomUUID(): string {
  const bytes = random(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function timingSafeEqual(a: ArrayBufferView, b: ArrayBufferView): boolean {
  if (!ArrayBuffer.isView(a) || !ArrayBuffer.isView(b))
    throw invalidType("buf1", "a Buffer, as must buf2", a);
  if (a.byteLength !== b.byteLength) {
    throw coded(
      new RangeError("Input buffers must have the same byte length"),
      "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH",
    );
  }
  const other = bytesOf(b);
  return bytesOf(a).reduce((difference, byte, i) => difference | (byte ^ other[i]), 0) === 0;
}

function withOptionalCallback(operation: Operation) {
  return (...args: never[]) =>
    (typeof args.at(-1) === "function" ? withCallback(operation) : operation)(...args);
}

export const webcrypto = {
  randomUUID,
  getRandomValues: <T extends ArrayBufferView>(target: T) => randomFillSync(target),
  subtle: {
    async digest(algorithm: string | { name: string }, data: ArrayBuffer | ArrayBufferView) {
      if (typeof data !== "object") throw invalidType("data", "an ArrayBuffer or a view of one", data);
      return digestOf(typeof algorithm === "string" ? algorithm : algorithm.name, bytesOf(data)).slice()
        .buffer;
    },
    ...absent("crypto.subtle", WEB_ABSENT.split(" "), INSTEAD),
  },
};

export const crypto = {
  ...webcrypto,
  webcrypto,
  Hash,
  Hmac,
  getHashes,
  createHash: (algorithm: string) => new Hash(algorithm),
  createHmac: (algorithm: string, key: unknown) => new Hmac(algorithm, key),
  hash: (algorithm: string, data: unknown, encoding = "hex") =>
    new Hash(algorithm).update(data).digest(encoding),
  randomBytes: withOptionalCallback(randomBytes),
  randomInt: withOptionalCallback(randomInt),
  randomFill: withCallback(randomFillSync),
  randomFillSync,
  timingSafeEqual,
  ...absent("crypto", NODE_ABSENT.split(" "), INSTEAD),
};
