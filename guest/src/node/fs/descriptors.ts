/** File descriptors. The host has none: each is a path and a position kept here. */

import { callSync, Fault, write as writeOutput } from "../../host.ts";
import { toBytes } from "../buffer/encodings.ts";
import { invalidType, notAvailable, outOfRange } from "../errors.ts";
import { path as paths } from "../path.ts";
import { noStandardInput } from "../process/stdio.ts";
import { bytesOf } from "../types.ts";
import { invalidValue, type Mode, modeOf, onPath, type PathLike } from "./arguments.ts";
import { constants } from "./constants.ts";
import { asSystemError } from "./errors.ts";
import { keep, sink, type Unlinked } from "./unlinked.ts";

export const NULL_DEVICE = "/dev/null";

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = constants;

interface OpenFile {
  path: string;
  flags: number;
  position: number;
  /** Whether the links in `path` have been followed. That waits until something is moved or removed. */
  isReal?: boolean;
  /** Stands in for `path`. */
  unlinked?: Unlinked;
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
    if (path === NULL_DEVICE) {
      files.set(++lastDescriptor, { path, flags, position: 0, unlinked: sink });
      return;
    }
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
  return onFile(syscall, fd, (file) => {
    if (!file.unlinked) return file.path;
    throw notAvailable(`${syscall} of a removed file or ${NULL_DEVICE}`, "It can only be read and written.");
  });
}

/** Writes are staged, and it is the host that makes them durable when they land. */
export function fsync(fd: number): void {
  onFile("fsync", fd, () => {});
}

/** Renames, and keeps descriptors on their files: both those that move and the one that is replaced. */
export function move(from: string, to: string): void {
  const rename = () => callSync("rename", { from, to });
  if (files.size === 0) return void rename();
  const [source, target] = [realEntry(from), realEntry(to)];
  const moved = openWithin(source);
  unlinking(source === target ? [] : openWithin(target), rename);
  for (const file of moved) file.path = target + file.path.slice(source.length);
}

/** Removes, and lets descriptors go on using what was there. */
export function remove(path: string, what: "file" | "emptyDir" | "tree"): void {
  unlinking(files.size === 0 ? [] : openWithin(realEntry(path)), () => callSync("remove", { path, what }));
}

function unlinking(affected: OpenFile[], change: () => void): void {
  const read = new Set(affected.filter((file) => !(file.flags & O_WRONLY)).map((file) => file.path));
  const kept = new Map([...read].map((path) => [path, keep(path)]));
  change();
  for (const file of affected) file.unlinked = kept.get(file.path) ?? sink;
}

function openWithin(entry: string): OpenFile[] {
  const linked = [...files.values()].filter((file) => !file.unlinked);
  for (const file of linked) {
    if (!file.isReal) Object.assign(file, { path: real(file.path), isReal: true });
  }
  return linked.filter((file) => `${file.path}/`.startsWith(`${entry}/`));
}

/** Follows links up to the last name, which is what a rename or a removal acts on. */
function realEntry(path: string): string {
  return paths.join(real(paths.dirname(path)), paths.basename(path));
}

function real(path: string): string {
  try {
    return callSync("realPath", { path }).value;
  } catch (error) {
    if (error instanceof Fault) return path;
    throw error;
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
    const offset = at ?? file.position;
    const body =
      file.unlinked?.read(offset, length) ?? callSync("readFile", { path: file.path, offset, length }).body;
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
    const { path, flags, unlinked } = file;
    if (unlinked) {
      const end = unlinked.write(bytes, flags & O_APPEND ? undefined : (at ?? file.position));
      if (at === undefined) file.position = end;
      return;
    }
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
