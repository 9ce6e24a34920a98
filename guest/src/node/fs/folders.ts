/** Listing, making and removing folders. */

import { callSync } from "../../host.ts";
import { coded } from "../errors.ts";
import { random } from "../natives.ts";
import { path as paths } from "../path.ts";
import { type Mode, modeOf, type Options, onPath, optionsOf, type PathLike, pathOf } from "./arguments.ts";
import { remove } from "./descriptors.ts";
import { lstat } from "./metadata.ts";
import { Dirent } from "./stats.ts";

export function readdir(given: PathLike, options?: Options<{ withFileTypes: boolean; recursive: boolean }>) {
  const { withFileTypes, recursive } = optionsOf(options);
  const found: (string | Dirent)[] = [];
  const queue = [{ folder: pathOf(given), prefix: "" }];
  for (const { folder, prefix } of queue) {
    for (const { name, kind } of onPath("scandir", folder, (path) => callSync("readDir", { path }).value)) {
      found.push(withFileTypes ? new Dirent(name, kind, folder) : prefix + name);
      if (recursive && kind === "dir")
        queue.push({ folder: paths.join(folder, name), prefix: `${prefix}${name}/` });
    }
  }
  return found;
}

export function opendir(given: PathLike, options?: { recursive?: boolean }): Dir {
  return new Dir(pathOf(given), readdir(given, { ...options, withFileTypes: true }) as Dirent[]);
}

export class Dir {
  readonly path: string;
  #entries: Iterator<Dirent>;

  constructor(path: string, entries: Dirent[]) {
    this.path = path;
    this.#entries = entries.values();
  }

  readSync(): Dirent | null {
    return this.#entries.next().value ?? null;
  }

  closeSync(): void {
    this.#entries = [].values();
  }

  async read(callback?: (error: null, entry: Dirent | null) => void): Promise<Dirent | null> {
    const entry = await this.readSync();
    callback?.(null, entry);
    return entry;
  }

  async close(callback?: (error: null) => void): Promise<void> {
    await this.closeSync();
    callback?.(null);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
  }
}

export function mkdir(
  given: PathLike,
  options?: Mode | { recursive?: boolean; mode?: Mode },
): string | undefined {
  const { recursive = false, mode } = typeof options === "object" ? { ...options } : { mode: options };
  const first = onPath(
    "mkdir",
    given,
    (path) => callSync("makeDir", { path, recursive, mode: modeOf(mode) }).value,
  );
  return recursive && first !== null ? paths.resolve(first) : undefined;
}

export function mkdtemp(prefix: PathLike): string {
  const name = pathOf(prefix, "prefix") + random(6).toBase64().replace(/\W/g, "0").slice(0, 6);
  onPath("mkdtemp", name, (path) => callSync("makeDir", { path, recursive: false, mode: 0o700 }));
  return name;
}

export function rmdir(given: PathLike, options?: { recursive?: boolean }): void {
  const what = options?.recursive && lstat(given)?.isDirectory() ? "tree" : "emptyDir";
  onPath("rmdir", given, (path) => remove(path, what));
}

export function rm(given: PathLike, options?: { recursive?: boolean; force?: boolean }): void {
  if (given === "" && options?.force) return;
  const stats = lstat(given, { throwIfNoEntry: !options?.force });
  if (stats?.isDirectory() && !options?.recursive) {
    const message = `Path is a directory: rm returned EISDIR (is a directory) ${pathOf(given)}`;
    throw Object.assign(coded(new Error(message), "ERR_FS_EISDIR"), { syscall: "rm", path: pathOf(given) });
  }
  if (stats) onPath("rm", given, (path) => remove(path, stats.isDirectory() ? "tree" : "file"));
}
