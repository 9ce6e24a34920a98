/** `node:stream`, which is Node's own code as a package, and `node:stream/consumers`. */

import { Buffer } from "../buffer/buffer.ts";
import { absent } from "../errors.ts";
import { Blob } from "../web/blob.ts";
import { Duplex, promises, Readable, Stream, Writable } from "./classes.ts";

for (const kind of [Readable, Writable, Duplex]) {
  Object.assign(kind, absent(kind.name, ["fromWeb", "toWeb"], "Use Readable.from(iterable), or for await."));
}

export const stream = Stream;
export const streamPromises = promises;

const blob = async (source: AsyncIterable<unknown>) => new Blob(await Array.fromAsync(source));
const arrayBuffer = async (source: AsyncIterable<unknown>) => (await blob(source)).arrayBuffer();
const text = async (source: AsyncIterable<unknown>) => (await blob(source)).text();

export const streamConsumers = {
  blob,
  arrayBuffer,
  text,
  buffer: async (source: AsyncIterable<unknown>) => Buffer.from(await arrayBuffer(source)),
  json: async (source: AsyncIterable<unknown>) => JSON.parse(await text(source)),
};
