/** The working directory, which only this library knows about: the host is sent absolute paths. */

import { callSync, Fault, program } from "../../host.ts";
import { asSystemError } from "../fs/errors.ts";

let changed: string | undefined;

export function currentDirectory(): string {
  return changed ?? program().cwd;
}

/** Leaves `..` in place, as only the host can tell what it means after a link. */
export function absolute(path: string): string {
  if (path === "") throw new Fault("ENOENT", "no such file or directory");
  return path.startsWith("/") ? path : `${currentDirectory()}/${path}`;
}

export function changeDirectory(directory: string): void {
  try {
    const path = callSync("realPath", { path: absolute(directory) }).value;
    if (callSync("stat", { path, follow: true }).value.kind !== "dir")
      throw new Fault("ENOTDIR", "not a directory");
    changed = path;
  } catch (error) {
    throw asSystemError(error, "chdir", currentDirectory(), directory);
  }
}
