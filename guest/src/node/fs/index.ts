/** `node:fs`. */

import { absent } from "../errors.ts";
import { callbackify, type Operation, promisify, withCallback, withPromise } from "../promisify.ts";
import type { PathLike } from "./arguments.ts";
import { constants } from "./constants.ts";
import { cp, cpAsync } from "./copy.ts";
import { Dir } from "./folders.ts";
import { exists } from "./metadata.ts";
import { ABSENT, mapValues, onDescriptors, onPaths } from "./operations.ts";
import { promises, readArguments } from "./promises.ts";
import { Dirent, Stats } from "./stats.ts";
import { ReadStream, type StreamOptions, WriteStream } from "./streams.ts";

const operations: Record<string, Operation> = { ...onPaths, ...onDescriptors };
const synchronous = Object.entries({ ...operations, cp, exists }).map(([name, operation]) => [
  `${name}Sync`,
  operation,
]);
const missing = ABSENT.map(([names, instead]) =>
  absent("fs", [...names, ...names.map((name) => `${name}Sync`)], instead),
);

/** `read` and `write` call back with a count and the buffer, and when promisified give both by name. */
function transfer(operation: Operation, count: string, normalize = (args: unknown[]) => args) {
  const promised = async (fd: number, ...args: unknown[]) => {
    const [buffer, ...rest] = normalize(args);
    return { [count]: await withPromise(operation)(fd, buffer, ...rest), buffer };
  };
  const start = withCallback(operation, (bytes, [, buffer]) => [bytes, buffer]);
  const calledBack = (fd: number, ...args: unknown[]) =>
    start(fd, ...normalize(args.slice(0, -1)), args.at(-1));
  return Object.assign(calledBack, { [promisify.custom]: promised });
}

function throwIfError(error: unknown): void {
  if (error) throw error;
}

export const fs = {
  ...Object.assign({}, ...missing),
  ...Object.fromEntries(synchronous),
  ...mapValues(operations, withCallback),
  read: transfer(onDescriptors.read, "bytesRead", readArguments),
  write: transfer(onDescriptors.write, "bytesWritten"),
  close: (fd: number, callback = throwIfError) => withCallback(onDescriptors.close)(fd, callback),
  cp: callbackify(cpAsync),
  exists: Object.assign(
    (path: PathLike, callback: (found: unknown) => void) => void withPromise(exists)(path).then(callback),
    { [promisify.custom]: withPromise(exists) },
  ),
  createReadStream: (path: PathLike, options?: StreamOptions) => new ReadStream(path, options),
  createWriteStream: (path: PathLike, options?: StreamOptions) => new WriteStream(path, options),
  promises,
  constants,
  F_OK: constants.F_OK,
  R_OK: constants.R_OK,
  W_OK: constants.W_OK,
  X_OK: constants.X_OK,
  Dir,
  Dirent,
  Stats,
  ReadStream,
  WriteStream,
};
fs.realpath.native = fs.realpath;
fs.realpathSync.native = fs.realpathSync;
