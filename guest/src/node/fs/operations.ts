/** Every synchronous operation, by the name from which its three forms are derived. */

import { close, fsync, open, pathAt, read, write, writev } from "./descriptors.ts";
import { appendFile, copyFile, readFile, rename, truncate, unlink, writeFile } from "./files.ts";
import { mkdir, mkdtemp, opendir, readdir, rm, rmdir } from "./folders.ts";
import { access, chmod, lstat, readlink, realpath, stat, symlink, utimes } from "./metadata.ts";

export const onPaths = {
  access,
  appendFile,
  chmod,
  copyFile,
  lstat,
  mkdir,
  mkdtemp,
  open,
  opendir,
  readdir,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  rmdir,
  stat,
  symlink,
  truncate,
  unlink,
  utimes,
  writeFile,
};

export const onDescriptors = {
  close,
  read,
  write,
  writev,
  fsync,
  fdatasync: fsync,
  fstat: (fd: number) => stat(pathAt("fstat", fd)),
  fchmod: (fd: number, mode: number) => chmod(pathAt("fchmod", fd), mode),
  ftruncate: (fd: number, length?: number) => truncate(pathAt("ftruncate", fd), length),
  futimes: (fd: number, accessed: Date, modified: Date) => utimes(pathAt("futime", fd), accessed, modified),
};

/** What Node has and we lack, with what to do instead. */
export const ABSENT: [names: string[], alternative: string][] = [
  [["watch", "watchFile", "unwatchFile"], "Compare fs.stat(path).mtimeMs between runs."],
  [["glob"], 'Import glob from "moltbot".'],
  [["link"], "Use fs.copyFile or fs.symlink."],
  [
    ["chown", "fchown", "lchown", "lchmod", "lutimes"],
    "Only fs.chmod and fs.utimes can change a file's metadata.",
  ],
  [["statfs"], "Add up the sizes from fs.stat."],
  [["readv", "openAsBlob"], "Use fs.read or fs.readFile."],
];

export function mapValues<T>(
  table: Record<string, T>,
  change: (value: T) => unknown,
): Record<string, unknown> {
  return Object.fromEntries(Object.entries(table).map(([name, value]) => [name, change(value)]));
}
