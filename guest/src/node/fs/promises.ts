/** `node:fs/promises`. */

import { Buffer } from "../buffer/buffer.ts";
import { toBytes } from "../buffer/encodings.ts";
import { absent } from "../errors.ts";
import { type Operation, withPromise } from "../promisify.ts";
import { Interface } from "../readline.ts";
import { type Options, optionsOf } from "./arguments.ts";
import { constants } from "./constants.ts";
import { cpAsync } from "./copy.ts";
import { ABSENT, mapValues, onDescriptors, onPaths } from "./operations.ts";
import { ReadStream, type StreamOptions, WriteStream } from "./streams.ts";

/** `read` may be given its buffer, options that hold one, or nothing. */
export function readArguments([first, ...rest]: unknown[]): [buffer: unknown, ...rest: unknown[]] {
  return ArrayBuffer.isView(first) ? [first, ...rest] : [Object(first).buffer ?? Buffer.alloc(16384), first];
}

const descriptorOr = (file: unknown) => (file instanceof FileHandle ? file.fd : file);

/** Here the data may also be an iterable or a stream. */
function writer(operation: Operation) {
  return async (file: unknown, data: unknown, options?: Options) => {
    const inPieces =
      typeof data === "object" && data && (Symbol.iterator in data || Symbol.asyncIterator in data);
    if (!inPieces || ArrayBuffer.isView(data))
      return withPromise(operation)(descriptorOr(file), data, options);
    const { encoding } = optionsOf(options);
    const pieces = await Array.fromAsync(data as AsyncIterable<unknown>, (piece) =>
      toBytes("data", piece, encoding),
    );
    return withPromise(operation)(descriptorOr(file), Buffer.concat(pieces), options);
  };
}

const writeFile = writer(onPaths.writeFile);

class FileHandle {
  fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  async read(...args: unknown[]) {
    const [buffer, ...rest] = readArguments(args);
    return { bytesRead: await this.#run(onDescriptors.read, buffer, ...rest), buffer };
  }

  async write(buffer: unknown, ...rest: unknown[]) {
    return { bytesWritten: await this.#run(onDescriptors.write, buffer, ...rest), buffer };
  }

  async writev(buffers: unknown, position?: number) {
    return { bytesWritten: await this.#run(onDescriptors.writev, buffers, position), buffers };
  }

  readFile = (options?: Options) => this.#run(onPaths.readFile, options);
  writeFile = (data: unknown, options?: Options) => writeFile(this, data, options);
  appendFile = this.writeFile;
  stat = () => this.#run(onDescriptors.fstat);
  truncate = (length?: number) => this.#run(onDescriptors.ftruncate, length);
  chmod = (mode: number) => this.#run(onDescriptors.fchmod, mode);
  utimes = (accessed: Date, modified: Date) => this.#run(onDescriptors.futimes, accessed, modified);
  sync = () => this.#run(onDescriptors.fsync);
  datasync = this.sync;

  createReadStream(options?: StreamOptions): ReadStream {
    return this.#lend(new ReadStream(null, { ...optionsOf(options), fd: this.fd }));
  }

  createWriteStream(options?: StreamOptions): WriteStream {
    return this.#lend(new WriteStream(null, { ...optionsOf(options), fd: this.fd }));
  }

  readLines(options?: StreamOptions): Interface {
    return new Interface({ input: this.createReadStream(options) });
  }

  async close(): Promise<void> {
    const closing = this.fd >= 0 && this.#run(onDescriptors.close);
    this.fd = -1;
    await closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #run(operation: Operation, ...args: unknown[]): Promise<unknown> {
    return withPromise(operation)(this.fd, ...args);
  }

  /** Has the stream close the handle instead of its descriptor, since the program may close the handle too. */
  #lend<Stream extends object>(stream: Stream): Stream {
    const _destroy = (cause: unknown, done: (error: unknown) => void) =>
      this.close().then(() => done(cause), done);
    return Object.assign(stream, { _destroy });
  }
}

export const promises = {
  ...Object.assign({}, ...ABSENT.map(([names, alternative]) => absent("fs.promises", names, alternative))),
  ...mapValues<Operation>(onPaths, withPromise),
  open: withPromise((...args: Parameters<typeof onPaths.open>) => new FileHandle(onPaths.open(...args))),
  readFile: (file: unknown, options?: Options) => withPromise(onPaths.readFile)(descriptorOr(file), options),
  writeFile,
  appendFile: writer(onPaths.appendFile),
  cp: cpAsync,
  constants,
};
