/** `fs.Stats` and `fs.Dirent`. */

import type { FileKind, Stat } from "../../host.ts";
import { notAvailable } from "../errors.ts";
import { constants } from "./constants.ts";

const TYPE_BITS = { file: constants.S_IFREG, dir: constants.S_IFDIR, link: constants.S_IFLNK, other: 0 };

class Entry {
  #kind: FileKind;

  constructor(kind: FileKind) {
    this.#kind = kind;
  }

  isFile(): boolean {
    return this.#kind === "file";
  }

  isDirectory(): boolean {
    return this.#kind === "dir";
  }

  isSymbolicLink(): boolean {
    return this.#kind === "link";
  }

  static {
    for (const test of ["isBlockDevice", "isCharacterDevice", "isFIFO", "isSocket"]) {
      Object.defineProperty(Entry.prototype, test, {
        value(this: Entry): boolean {
          if (this.#kind !== "other") return false;
          throw notAvailable(`${test}()`, "This is a device, socket or pipe, none of which can be opened.");
        },
      });
    }
  }
}

export class Dirent extends Entry {
  name: string;
  parentPath: string;
  path: string;

  constructor(name: string, kind: FileKind, parentPath: string) {
    super(kind);
    this.name = name;
    this.parentPath = parentPath;
    this.path = parentPath;
  }
}

/** The host tells one time, so all four are the time of the last change. */
export class Stats extends Entry {
  mode: number;
  size: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
  birthtimeMs: number;
  atime: Date;
  mtime: Date;
  ctime: Date;
  birthtime: Date;

  constructor({ kind, size, mode, modifiedMs }: Stat) {
    super(kind);
    this.mode = TYPE_BITS[kind] | mode;
    this.size = size;
    this.atimeMs = this.mtimeMs = this.ctimeMs = this.birthtimeMs = modifiedMs;
    this.atime = new Date(Math.round(modifiedMs));
    this.mtime = new Date(Math.round(modifiedMs));
    this.ctime = new Date(Math.round(modifiedMs));
    this.birthtime = new Date(Math.round(modifiedMs));
  }

  static {
    for (const field of ["dev", "ino", "nlink", "uid", "gid", "rdev", "blksize", "blocks"]) {
      Object.defineProperty(Stats.prototype, field, {
        get() {
          throw notAvailable(
            `Stats.${field}`,
            "Use size, mode and mtime, and fs.realpath to tell files apart.",
          );
        },
      });
    }
  }
}
