/** `node:zlib`: gzip and deflate, on whole buffers. */

import { asBuffer, Buffer } from "./buffer/buffer.ts";
import { toBytes } from "./buffer/encodings.ts";
import { absent, outOfRange } from "./errors.ts";
import { type Compression, compress, decompress } from "./natives.ts";
import { withCallback } from "./promisify.ts";
import { type Done, Transform } from "./stream/classes.ts";
import { bytesOf, isAnyArrayBuffer } from "./types.ts";

type Options = { level?: number };
type Codec = (bytes: Uint8Array, options?: Options) => Uint8Array;

const packer =
  (format: Compression): Codec =>
  (bytes, { level = -1 } = {}) => {
    if (!Number.isInteger(level) || level < -1 || level > 9)
      throw outOfRange("options.level", ">= -1 and <= 9", level);
    return compress(format, level < 0 ? 6 : level, bytes);
  };

const CODECS: Record<string, Codec> = {
  gzip: packer("gzip"),
  deflate: packer("zlib"),
  deflateRaw: packer("raw"),
  gunzip: (bytes) => decompress("gzip", bytes),
  inflate: (bytes) => decompress("zlib", bytes),
  inflateRaw: (bytes) => decompress("raw", bytes),
  unzip: (bytes) => decompress(bytes[0] === 0x1f ? "gzip" : "zlib", bytes),
};

function formsOf(name: string, codec: Codec): object {
  const whole = (data: unknown, options?: Options) =>
    asBuffer(codec(isAnyArrayBuffer(data) ? bytesOf(data) : toBytes("buffer", data), options));
  const create = (options?: Options) => {
    const chunks: Uint8Array[] = [];
    return new Transform({
      transform(chunk: Uint8Array, _encoding: string, done: Done) {
        chunks.push(chunk);
        done();
      },
      flush: (done: Done) => withCallback(whole)(Buffer.concat(chunks), options, done),
    });
  };
  return {
    [name]: withCallback(whole),
    [`${name}Sync`]: whole,
    [`create${name[0].toUpperCase()}${name.slice(1)}`]: create,
  };
}

const BROTLI = ["Compress", "Decompress"].flatMap((way) => [
  `brotli${way}`,
  `brotli${way}Sync`,
  `createBrotli${way}`,
]);

export const zlib = Object.assign(
  { constants: { Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 } },
  absent("zlib", BROTLI, "Use gzip or deflate."),
  ...Object.entries(CODECS).map(([name, codec]) => formsOf(name, codec)),
);
