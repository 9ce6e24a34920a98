/** The functions of one piece of content, or two. */

import type * as Api from "moltbot";
import { callSync } from "../host.ts";
import { asBuffer, Buffer } from "../node/buffer/buffer.ts";
import { algorithmNamed, digestOf } from "../node/crypto/hash.ts";
import { onPath } from "../node/fs/arguments.ts";
import { compress, decompress, hash as hashStep } from "../node/natives.ts";
import { bodyOf, bytesOf, callForText, checkOptions, fileOrBytes } from "./natives.ts";

const GZIP_LEVEL = 6;
const PIECE_BYTES = 4 << 20;

export const gzip: typeof Api.gzip = (content) => asBuffer(compress("gzip", GZIP_LEVEL, bytesOf(content)));

export const gunzip: typeof Api.gunzip = (bytes) => asBuffer(decompress("gzip", bytesOf(bytes)));

export const hash: typeof Api.hash = (content, algorithm = "sha256") =>
  digestOf(algorithmNamed(algorithm), bytesOf(content)).toHex();

export const hashFile: typeof Api.hashFile = (file, algorithm = "sha256") =>
  onPath("open", file, (path) => {
    let state: Uint8Array | null = null;
    for (let offset = 0; ; offset += PIECE_BYTES) {
      const piece = callSync("readFile", { path, offset, length: PIECE_BYTES }).body;
      const isLast = piece.length < PIECE_BYTES;
      state = hashStep(algorithmNamed(algorithm), state, piece, isLast);
      if (isLast) return state.toHex();
    }
  });

export const diff: typeof Api.diff = (before, after, options = {}) => {
  checkOptions("diff", options, ["from", "to", "context"]);
  const { from = "before", to = "after", context = 3 } = options;
  const texts = [bytesOf(before), bytesOf(after)];
  return callForText("diff", "diff", { split: texts[0].length, from, to, context }, Buffer.concat(texts));
};

export const htmlToText: typeof Api.htmlToText = (html, options = {}) => {
  checkOptions("htmlToText", options, ["links", "encoding"]);
  const encoding = typeof html === "string" ? undefined : options.encoding;
  return callForText("htmlToText", "htmlToText", { encoding, links: !!options.links }, bodyOf(html));
};

export const pdfToText: typeof Api.pdfToText = (pdf) =>
  callForText("pdfToText", "pdfToText", null, fileOrBytes(pdf));
