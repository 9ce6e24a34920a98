/** `fs.createReadStream` and `fs.createWriteStream`. */

import { nextTick } from "../../host.ts";
import { asBuffer, Buffer } from "../buffer/buffer.ts";
import { withCallback } from "../promisify.ts";
import { type Done, Readable, Writable } from "../stream/classes.ts";
import { type Mode, type Options, optionsOf, type PathLike, pathOf } from "./arguments.ts";
import { close, open, readBytes, writeBytes } from "./descriptors.ts";

export type StreamOptions = Options<{
  flags: string;
  fd: number | { fd: number };
  mode: Mode;
  autoClose: boolean;
  start: number;
  end: number;
}>;

/** The hooks by which either kind of stream opens and closes its file. */
function fileHooks(given: PathLike | null, defaultFlags: string, streamOptions?: StreamOptions) {
  const { fd, flags = defaultFlags, mode, autoClose = true } = optionsOf(streamOptions);
  return {
    autoDestroy: autoClose,
    construct(this: ReadStream | WriteStream, done: Done) {
      if (fd !== undefined && fd !== null) {
        this.fd = typeof fd === "number" ? fd : fd.fd;
        return done();
      }
      withCallback(open)(given, flags, mode, (error: unknown, opened: number) => {
        if (error) return done(error);
        this.fd = opened;
        done();
        this.emit("open", opened);
        this.emit("ready");
      });
    },
    destroy(this: ReadStream | WriteStream, cause: unknown, done: Done) {
      if (this.fd <= 2) return done(cause);
      withCallback(close)(this.fd, (error: unknown) => done(cause ?? error));
    },
  };
}

export class ReadStream extends Readable {
  readonly path: string | undefined;
  fd = -1;
  bytesRead = 0;
  #start: number | undefined;
  #length: number;

  constructor(given: PathLike | null, streamOptions?: StreamOptions) {
    const options = optionsOf(streamOptions);
    super({ highWaterMark: 64 * 1024, ...options, ...fileHooks(given, "r", options) });
    this.path = options.fd === undefined ? pathOf(given) : undefined;
    this.#start = options.start;
    this.#length = (options.end ?? Infinity) + 1 - (options.start ?? 0);
  }

  _read(size: number): void {
    const at = this.#start === undefined ? undefined : this.#start + this.bytesRead;
    const length = Math.max(Math.min(size, this.#length - this.bytesRead), 0);
    withCallback(readBytes)(this.fd, length, at, (error: unknown, bytes: Uint8Array) => {
      if (error) return this.destroy(error);
      this.bytesRead += bytes.length;
      return this.push(bytes.length > 0 ? asBuffer(bytes) : null);
    });
  }

  close(callback?: Done): void {
    if (callback) this.once("close", callback);
    this.destroy();
  }
}

export class WriteStream extends Writable {
  readonly path: string | undefined;
  fd = -1;
  bytesWritten = 0;
  #start: number | undefined;

  constructor(given: PathLike | null, streamOptions?: StreamOptions) {
    const options = optionsOf(streamOptions);
    super({ ...options, defaultEncoding: options.encoding ?? "utf8", ...fileHooks(given, "w", options) });
    this.path = options.fd === undefined ? pathOf(given) : undefined;
    this.#start = options.start;
  }

  /** Takes all that was written since the last turn, so that many short lines cost one host call. */
  _writev(chunks: { chunk: Uint8Array }[], done: Done): void {
    const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
    const at = this.#start === undefined ? undefined : this.#start + this.bytesWritten;
    withCallback(writeBytes)(this.fd, bytes, at, (error: unknown) => {
      if (!error) this.bytesWritten += bytes.length;
      done(error);
    });
  }

  close(callback?: Done): void {
    if (callback && this.closed) nextTick(callback);
    else if (callback) this.once("close", callback);
    this.end();
  }
}
