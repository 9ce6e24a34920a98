/** File descriptors. The host has none: each is a path and a position kept here. */

import { callSync, Fault, write as writeOutput } from "../../host.ts";
import { toBytes } from "../buffer/encodings.ts";
import { invalidType, outOfRange } from "../errors.ts";
import { noStandardInput } from "../process/stdio.ts";
import { bytesOf } from "../types.ts";
import { invalidValue, type Mode, modeOf, onPath, type PathLike } from "./arguments.ts";
import { constants } from "./constants.ts";
import { asSystemError } from "./errors.ts";

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = constants;

interface OpenFile {
  path: string;
  flags: number;
  position: number;
}

type Offset = number | bigint | null;
type Range = { offset?: number; length?: number; position?: Offset };
type RangeArguments = [Range?] | [offset?: number | null, length?: number | null, position?: Offset];

const files = new Map<number, OpenFile>();
let lastDescriptor = 2;

export function open(given: PathLike, how?: string | number | null, bits?: Mode): number {
  const flags = flagsOf(how ?? "r");
  const mode = modeOf(bits);
  onPath("open", given, (path) => {
    if (flags & O_CREAT) {
      const position = flags & O_EXCL ? "createNew" : flags & O_TRUNC ? "replace" : "append";
      callSync("writeFile", { path, position, mode });
    } else if (flags & O_TRUNC) callSync("truncate", { path, length: 0 });
    else callSync("stat", { path, follow: true });
    files.set(++lastDescriptor, { path, flags, position: 0 });
  });
  return lastDescriptor;
}

function flagsOf(how: string | number): number {
  if (typeof how === "number") return how;
  const kind = /^([rwa])\+?$/.exec(String(how).replace(/[xs]/, ""))?.[1];
  if (!kind) throw invalidValue("flags", "is invalid", how);
  const access = how.includes("+") ? O_RDWR : kind === "r" ? O_RDONLY : O_WRONLY;
  const creation = kind === "r" ? 0 : O_CREAT | (kind === "w" ? O_TRUNC : O_APPEND);
  return access | creation | (how.includes("x") ? O_EXCL : 0);
}

export function close(fd: number): void {
  onFile("close", fd, () => files.delete(fd));
}

export function pathAt(syscall: string, fd: number): string {
  return onFile(syscall, fd, (file) => file.path);
}

/** Keeps descriptors on their files when the program moves these. */
export function followRename(from: string, to: string): void {
  for (const file of files.values()) {
    if (`${file.path}/`.startsWith(`${from}/`)) file.path = to + file.path.slice(from.length);
  }
}

export function read(fd: number, buffer: ArrayBufferView, ...rest: RangeArguments): number {
  const { bytes, at } = windowOf(buffer, rest);
  const chunk = readBytes(fd, bytes.length, at);
  bytes.set(chunk);
  return chunk.length;
}

export function write(fd: number, data: string | ArrayBufferView, ...rest: unknown[]): number {
  const { bytes, at } =
    typeof data === "string"
      ? { bytes: toBytes("buffer", data, rest[1] as string), at: positionOf(rest[0]) }
      : windowOf(data, rest as RangeArguments);
  writeBytes(fd, bytes, at);
  return bytes.length;
}

export function writev(fd: number, buffers: ArrayBufferView[], position?: Offset): number {
  const at = positionOf(position);
  return buffers.reduce(
    (done, buffer) => done + write(fd, buffer, 0, null, at === undefined ? null : at + done),
    0,
  );
}

/** Reads from the descriptor's own position, and moves it on, unless `at` is given. */
export function readBytes(fd: number, length?: number, at?: number): Uint8Array {
  if (fd === 0) throw noStandardInput();
  return onFile("read", fd, (file) => {
    if (file.flags & O_WRONLY) throw badDescriptor();
    const { body } = callSync("readFile", { path: file.path, offset: at ?? file.position, length });
    if (at === undefined) file.position += body.length;
    return body;
  });
}

export function writeBytes(fd: number, bytes: Uint8Array, at?: number): void {
  if (fd === 1 || fd === 2) {
    writeOutput(fd === 1 ? "stdout" : "stderr", bytes);
    return;
  }
  onFile("write", fd, (file) => {
    if (!(file.flags & (O_WRONLY | O_RDWR))) throw badDescriptor();
    const { path, flags } = file;
    callSync(
      "writeFile",
      { path, position: flags & O_APPEND ? "append" : { at: at ?? file.position } },
      bytes,
    );
    if (at !== undefined) return;
    const readsAfterAppending = flags & O_APPEND && flags & O_RDWR;
    file.position = readsAfterAppending
      ? callSync("stat", { path, follow: true }).value.size
      : file.position + bytes.length;
  });
}

function onFile<T>(syscall: string, fd: number, calls: (file: OpenFile) => T): T {
  if (typeof fd !== "number") throw invalidType("fd", "of type number", fd);
  try {
    const file = files.get(fd);
    if (!file) throw badDescriptor();
    return calls(file);
  } catch (error) {
    throw asSystemError(error, syscall);
  }
}

function badDescriptor(): Fault {
  return new Fault("EBADF", "bad file descriptor");
}

function windowOf(buffer: ArrayBufferView, [first, count, where]: RangeArguments) {
  if (!ArrayBuffer.isView(buffer))
    throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", buffer);
  const range =
    typeof first === "object" && first ? first : { offset: first, length: count, position: where };
  const offset = range.offset ?? 0;
  const room = buffer.byteLength - offset;
  const length = range.length ?? room;
  if (offset < 0 || room < 0) throw outOfRange("offset", `>= 0 && <= ${buffer.byteLength}`, offset);
  if (length < 0 || length > room) throw outOfRange("length", `<= ${room}`, length);
  return { bytes: bytesOf(buffer).subarray(offset, offset + length), at: positionOf(range.position) };
}

function positionOf(position: unknown): number | undefined {
  return (typeof position === "number" || typeof position === "bigint") && position >= 0
    ? Number(position)
    : undefined;
}
