/**
 * The streams package comes with browser stand-ins for parts of Node. This puts ours in their place, so that
 * chunks are our Buffers and ticks are our ticks.
 */

import bufferPackage from "buffer";
import processPackage from "process/";
import decoderPackage from "string_decoder/";
import { Buffer } from "../buffer/buffer.ts";
import process from "../process/index.ts";
import { StringDecoder } from "../string-decoder.ts";
import { Blob } from "../web/blob.ts";
import { AbortController, AbortSignal } from "../web/events.ts";

Object.assign(bufferPackage, { Buffer, Blob });
Object.assign(decoderPackage, { StringDecoder });
Object.assign(globalThis, { AbortController, AbortSignal });
for (const name of ["nextTick", "stdout", "stderr"]) {
  Object.defineProperty(processPackage, name, { get: () => Reflect.get(process, name) });
}
