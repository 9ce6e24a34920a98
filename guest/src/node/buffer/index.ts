/** `node:buffer`. */

import { decodeAs } from "../natives.ts";
import { Blob, File } from "../web/blob.ts";
import { Buffer } from "./buffer.ts";

const kMaxLength = 2 ** 31 - 1;
const kStringMaxLength = 2 ** 30 - 1;

export default {
  Buffer,
  Blob,
  File,
  atob,
  btoa,
  kMaxLength,
  kStringMaxLength,
  constants: { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength },
  isUtf8: (bytes: Uint8Array) => decodeAs("utf-8", true, bytes) !== null,
  isAscii: (bytes: Uint8Array) => decodeAs("utf-8", true, bytes)?.length === bytes.length,
  transcode: (bytes: Uint8Array, from: string, to: string) =>
    Buffer.from(Buffer.from(bytes).toString(from), to),
};
