/** What is known about a path, and links. */

import { callSync, Fault } from "../../host.ts";
import { invalidType, notAvailable } from "../errors.ts";
import { absolute } from "../process/directory.ts";
import { invalidValue, type Mode, modeOf, onPath, type PathLike, pathOf } from "./arguments.ts";
import { asSystemError, isRefusal } from "./errors.ts";
import { Stats } from "./stats.ts";

interface StatOptions {
  throwIfNoEntry?: boolean;
  bigint?: boolean;
}

export function stat(given: PathLike, options?: StatOptions): Stats | undefined {
  return look(given, true, options);
}

export function lstat(given: PathLike, options?: StatOptions): Stats | undefined {
  return look(given, false, options);
}

function look(given: PathLike, follow: boolean, options: StatOptions = {}): Stats | undefined {
  if (options.bigint)
    throw notAvailable("The bigint option of fs.stat", "Leave it out: sizes fit in a number.");
  return onPath(follow ? "stat" : "lstat", given, (path) => {
    try {
      return new Stats(callSync("stat", { path, follow }).value);
    } catch (error) {
      const missing = error instanceof Fault && (error.code === "ENOENT" || error.code === "ENOTDIR");
      if (missing && options.throwIfNoEntry === false) return undefined;
      throw error;
    }
  });
}

/** Unlike Node's, throws when the policy refuses to say: "no" would be taken for the truth. */
export function exists(given: PathLike): boolean {
  try {
    callSync("stat", { path: absolute(pathOf(given)), follow: true });
    return true;
  } catch (error) {
    if (isRefusal(error)) throw asSystemError(error, "access", pathOf(given));
    return false;
  }
}

/** Goes by the owner's permission bits. */
export function access(given: PathLike, wanted = 0): void {
  onPath("access", given, (path) => {
    const { mode } = callSync("stat", { path, follow: true }).value;
    if (((mode >> 6) & wanted) !== wanted) throw new Fault("EACCES", "permission denied");
  });
}

export function chmod(given: PathLike, bits: Mode): void {
  const mode = modeOf(bits);
  if (mode === undefined) throw invalidType("mode", "of type number", bits);
  onPath("chmod", given, (path) => callSync("chmod", { path, mode }));
}

export function utimes(given: PathLike, _accessed: unknown, modified: Date | number | string): void {
  const modifiedMs = modified instanceof Date ? modified.getTime() : Number(modified) * 1000;
  if (!Number.isFinite(modifiedMs))
    throw invalidValue("mtime", "must be a Date or a time in seconds", modified);
  onPath("utime", given, (path) => callSync("setModified", { path, modifiedMs }));
}

export function realpath(given: PathLike): string {
  return onPath("realpath", given, (path) => callSync("realPath", { path }).value);
}

export function readlink(given: PathLike): string {
  return onPath("readlink", given, (path) => callSync("readLink", { path }).value);
}

export function symlink(pointsTo: PathLike, given: PathLike): void {
  const [target, path] = [pathOf(pointsTo, "target"), pathOf(given)];
  try {
    callSync("symlink", { target, path: absolute(path) });
  } catch (error) {
    throw asSystemError(error, "symlink", target, path);
  }
}
