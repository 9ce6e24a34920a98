// Finds what an `import` or `require` names: a built-in module or a file. There are no packages.

import { callSync, Fault } from "./calls.ts";
import type { Library } from "./library.ts";
import { absolute, folderOf, fromFileUrl } from "./paths.ts";
import { program } from "./process.ts";

const EXTENSIONS = [".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".json"];

/** By their names with `node:`, which is what `resolve` returns for them. */
export const builtins = new Map<string, object>();
const absent = new Map<string, string>();
const found = new Map<string, string>();

export function addBuiltins(library: Library): void {
  for (const [name, module] of Object.entries(library.modules ?? {})) builtins.set(`node:${name}`, module);
  for (const [name, advice] of Object.entries(library.absentModules ?? {})) absent.set(name, advice);
}

/** The built-in modules, without `node:`. */
export function builtinNames(): string[] {
  return [...builtins.keys()].map((name) => name.slice("node:".length)).sort();
}

/** Returns a key of `builtins` or an absolute path. What is not found is thrown with the given code. */
export function resolve(specifier: string, importer: string, code: string): string {
  const notFound = (why: string) =>
    Object.assign(new Error(`Cannot find module '${specifier}'. ${why}`), { code });
  const name = fromFileUrl(specifier);
  if (/^(\/|\.\.?(\/|$))/.test(name)) {
    // Code made by `eval` or `new Function` has no file.
    const path = absolute(name, importer.startsWith("/") ? folderOf(importer) : program().cwd);
    const file = found.get(path) ?? candidates(path).find(isFile);
    if (!file) throw notFound(`There is no file at ${path}.`);
    found.set(path, file);
    return file;
  }
  const bare = name.replace(/^node:/, "");
  if (builtins.has(`node:${bare}`)) return `node:${bare}`;
  throw notFound(
    absent.get(bare) ??
      `Packages cannot be imported here. Available are local files (./name.ts) and these modules: ${builtinNames().join(", ")}.`,
  );
}

function candidates(path: string): string[] {
  // TypeScript has its users write `./a.js` for `./a.ts`.
  if (/\.[cm]?js$/.test(path)) return [path, path.replace(/js$/, "ts")];
  return [path, ...EXTENSIONS.map((end) => path + end), ...EXTENSIONS.map((end) => `${path}/index${end}`)];
}

function isFile(path: string): boolean {
  if (path === program().path) return true;
  try {
    return callSync("stat", { path, follow: true }).value.kind === "file";
  } catch (error) {
    if (error instanceof Fault && (error.code === "ENOENT" || error.code === "ENOTDIR")) return false;
    throw error;
  }
}
