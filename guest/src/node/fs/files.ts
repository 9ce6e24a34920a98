/** Whole files. */

import { callSync, Fault, type Position } from "../../host.ts";
import { type Buffer, bufferOrText } from "../buffer/buffer.ts";
import { toBytes } from "../buffer/encodings.ts";
import { type Mode, modeOf, type Options, onPath, onPaths, optionsOf, type PathLike } from "./arguments.ts";
import { constants } from "./constants.ts";
import { close, move, NULL_DEVICE, open, readBytes, remove, writeBytes } from "./descriptors.ts";
import { asSystemError } from "./errors.ts";

type FileOptions = Options<{ flag: string | number; mode: Mode }>;

/** The flags that one host call serves. */
const POSITIONS: Record<string, Position> = { w: "replace", wx: "createNew", a: "append" };
const STANDARD: Record<string, number> = { "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2 };

export function readFile(given: PathLike | number, options?: FileOptions): Buffer | string {
  const { encoding, flag = "r" } = optionsOf(options);
  const file = orDescriptor(given);
  if (typeof file === "number" || file === NULL_DEVICE || flag !== "r")
    return bufferOrText(withFile(file, flag, undefined, readBytes), encoding);
  const bytes = onPath("open", file, (path) => {
    try {
      return callSync("readFile", { path }).body;
    } catch (error) {
      // A folder can be opened; it is the reading that fails.
      throw error instanceof Fault && error.code === "EISDIR" ? asSystemError(error, "read") : error;
    }
  });
  return bufferOrText(bytes, encoding);
}

export function writeFile(given: PathLike | number, data: unknown, options?: FileOptions): void {
  const { encoding, flag = "w", mode } = optionsOf(options);
  const bytes = toBytes("data", data, encoding);
  const file = orDescriptor(given);
  if (typeof file === "number" || file === NULL_DEVICE || !Object.hasOwn(POSITIONS, flag)) {
    withFile(file, flag, mode, (fd) => writeBytes(fd, bytes));
  } else {
    onPath("open", file, (path) =>
      callSync("writeFile", { path, position: POSITIONS[flag], mode: modeOf(mode) }, bytes),
    );
  }
}

export function appendFile(given: PathLike | number, data: unknown, options?: FileOptions): void {
  writeFile(given, data, { flag: "a", ...optionsOf(options) });
}

export function truncate(given: PathLike, length = 0): void {
  onPath("open", given, (path) => callSync("truncate", { path, length: Math.max(length, 0) }));
}

export function copyFile(source: PathLike, target: PathLike, mode = 0): void {
  const exclusive = (mode & constants.COPYFILE_EXCL) !== 0;
  onPaths("copyfile", source, target, (from, to) => callSync("copyFile", { from, to, exclusive }));
}

export function rename(source: PathLike, target: PathLike): void {
  onPaths("rename", source, target, move);
}

export function unlink(given: PathLike): void {
  onPath("unlink", given, (path) => remove(path, "file"));
}

function orDescriptor(given: PathLike | number): PathLike | number {
  return typeof given === "string" && Object.hasOwn(STANDARD, given) ? STANDARD[given] : given;
}

function withFile<T>(
  file: PathLike | number,
  flag: string | number,
  mode: Mode | undefined,
  use: (fd: number) => T,
): T {
  if (typeof file === "number") return use(file);
  const fd = open(file, flag, mode);
  try {
    return use(fd);
  } finally {
    close(fd);
  }
}
