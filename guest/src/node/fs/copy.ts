/** `fs.cp`. */

import { coded } from "../errors.ts";
import { path } from "../path.ts";
import { type PathLike, pathOf } from "./arguments.ts";
import { copyFile, unlink } from "./files.ts";
import { mkdir, readdir } from "./folders.ts";
import { lstat, readlink, realpath, stat, symlink, utimes } from "./metadata.ts";

interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  dereference?: boolean;
  preserveTimestamps?: boolean;
  verbatimSymlinks?: boolean;
  filter?: (source: string, target: string) => unknown;
}

/** Yields what the filter returns and is sent back its verdict, so that one walk serves both kinds of filter. */
type Walk = Generator<unknown, void, unknown>;

export function cp(source: PathLike, target: PathLike, options: CopyOptions = {}): void {
  const walk = copyTree(pathOf(source, "src"), pathOf(target, "dest"), options);
  for (let step = walk.next(); !step.done; step = walk.next(step.value)) {
    if (step.value instanceof Promise) {
      throw coded(
        new TypeError("The filter of fs.cpSync must not return a promise"),
        "ERR_INVALID_RETURN_VALUE",
      );
    }
  }
}

export async function cpAsync(source: PathLike, target: PathLike, options: CopyOptions = {}): Promise<void> {
  const walk = copyTree(pathOf(source, "src"), pathOf(target, "dest"), options);
  let step = walk.next();
  while (!step.done) step = walk.next(await step.value);
}

function* copyTree(from: string, to: string, options: CopyOptions): Walk {
  const stats = (options.dereference ? stat : lstat)(from);
  if (stats?.isDirectory() && !options.recursive) {
    throw failure("ERR_FS_EISDIR", `Recursive option is required to copy a directory: ${from}`);
  }
  if (!stats?.isSymbolicLink() && `${resolved(to)}/`.startsWith(`${realpath(from)}/`)) {
    throw failure(
      "ERR_FS_CP_EINVAL",
      `Invalid src or dest: cannot copy ${from} to itself or a subdirectory of self ${to}`,
    );
  }
  mkdir(path.dirname(to), { recursive: true });
  yield* copyEntry(from, to, options);
}

function* copyEntry(from: string, to: string, options: CopyOptions): Walk {
  if (options.filter && !(yield options.filter(from, to))) return;
  const look = options.dereference ? stat : lstat;
  const [source, existing] = [look(from), look(to, { throwIfNoEntry: false })];
  if (source?.isDirectory()) {
    if (!existing) mkdir(to, { mode: source.mode | 0o700 });
    else if (!existing.isDirectory()) {
      throw failure(
        "ERR_FS_CP_DIR_TO_NON_DIR",
        `Cannot overwrite non-directory ${to} with directory ${from}`,
      );
    }
    for (const name of readdir(from) as string[])
      yield* copyEntry(path.join(from, name), path.join(to, name), options);
    return;
  }
  if (existing?.isDirectory()) {
    throw failure("ERR_FS_CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${to} with non-directory ${from}`);
  }
  if (existing && options.force === false) {
    if (options.errorOnExist) throw failure("ERR_FS_CP_EEXIST", `Target already exists: ${to}`);
    return;
  }
  if (existing && (existing.isSymbolicLink() || source?.isSymbolicLink())) unlink(to);
  if (source?.isSymbolicLink()) {
    const target = readlink(from);
    symlink(options.verbatimSymlinks ? target : path.resolve(path.dirname(from), target), to);
  } else {
    copyFile(from, to);
    if (source && options.preserveTimestamps) utimes(to, source.atime, source.mtime);
  }
}

/** The real path of something that may not exist yet. */
function resolved(given: string): string {
  if (stat(given, { throwIfNoEntry: false }) || path.dirname(given) === given) return realpath(given);
  return path.join(resolved(path.dirname(given)), path.basename(given));
}

function failure(code: string, message: string): Error {
  return Object.assign(coded(new Error(message), code), { syscall: "cp" });
}
