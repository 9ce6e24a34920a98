// Loads modules. QuickJS links ES modules itself; everything else is run here and shown to it as a small
// ES module made for the purpose. Each kind can load the other.

import { callSync } from "./calls.ts";
import { type Compiled, engine, type Import } from "./engine.ts";
import { placeAt } from "./errors.ts";
import { folderOf, fromFileUrl, toFileUrl } from "./paths.ts";
import { program } from "./process.ts";
import { builtins, resolve } from "./resolve.ts";

interface Module {
  id: string;
  filename: string;
  exports: unknown;
}

interface Require {
  (specifier: string): unknown;
  resolve(specifier: string): string;
  main: Module;
}

type Runnable = Exclude<Compiled, { kind: "invalid" }>;

const compiled = new Map<string, Runnable>();
const modules = new Map<string, Module>();
/** The files that `require` has run or is running. */
const required = new Set<string>();

// What generated code reaches the loader through.
Object.defineProperty(globalThis, "__moltbot", { value: { enter, moduleAt, exportsOf } });

/** Runs the main file. For an ES module, returns the promise of its end. */
export function startMain(path: string, source: Uint8Array): Promise<unknown> | undefined {
  const file = compile(path, source);
  if (file.kind === "module") return evalModule(path, file.code);
  exportsOf(path);
  return undefined;
}

export function createRequire(from: string | { href: string }): Require {
  const importer = fromFileUrl(typeof from === "string" ? from : from.href);
  const find = (specifier: string) => resolve(specifier, importer, "MODULE_NOT_FOUND");
  const require = (specifier: string) => exportsOf(find(specifier));
  return Object.assign(require, { resolve: find, main: moduleAt(program().path) });
}

/** The engine calls this for every `import`, and `loadModule` for each name that is new to it. */
export function resolveImport(specifier: string, importer: string): string {
  try {
    return resolve(specifier, importer, "ERR_MODULE_NOT_FOUND");
  } catch (error) {
    throw placeAt(error as Error, importsOf(importer).find((at) => at.specifier === specifier)?.frame);
  }
}

export function loadModule(name: string): string {
  if (!builtins.has(name) && !isJson(name)) {
    const file = compile(name);
    if (file.kind === "module") return file.code;
  }
  // Only running a CommonJS file shows what it exports, so it runs before the ES modules beside it.
  const exports = exportsOf(name);
  const names = isJson(name) ? [] : Object.keys(Object(exports)).filter((key) => key !== "default");
  const quoted = names.map((key) => JSON.stringify(key));
  return `const all = __moltbot.exportsOf(${JSON.stringify(name)}); export default all;
    const { ${quoted.map((key, index) => `${key}: $${index}`).join()} } = all ?? {};
    export { ${quoted.map((key, index) => `$${index} as ${key}`).join()} };`;
}

/** What `require` gives for a resolved name. */
function exportsOf(name: string): unknown {
  const builtin = builtins.get(name);
  if (builtin) return builtin;
  const module = moduleAt(name);
  if (required.has(name)) return module.exports;
  required.add(name);
  try {
    run(module);
  } catch (error) {
    required.delete(name);
    throw error;
  }
  return module.exports;
}

function run(module: Module): void {
  const path = module.filename;
  if (isJson(path)) {
    module.exports = parseJson(path);
    return;
  }
  const file = compile(path);
  if (file.kind === "module") {
    requireModule(path);
    return;
  }
  const bodyWith = engine.evalScript(path, file.code) as (...names: unknown[]) => () => void;
  bodyWith(module.exports, createRequire(path), module, path, folderOf(path)).call(module.exports);
}

/** An ES module without top-level `await` has run by the time its evaluation returns. */
function requireModule(path: string): void {
  const name = JSON.stringify(path);
  const evaluation = evalModule(
    `<require ${path}>`,
    `import * as all from ${name}; __moltbot.moduleAt(${name}).exports = all;`,
  );
  const [state, error] = engine.peekPromise(evaluation);
  if (state === 1) return;
  evaluation.catch(() => {});
  if (state === 2) throw error;
  const message = `${path} uses top-level await, so it cannot be required. Use import instead.`;
  throw Object.assign(new Error(message), { code: "ERR_REQUIRE_ASYNC_MODULE" });
}

function evalModule(name: string, code: string): Promise<unknown> {
  try {
    return engine.evalModule(name, code);
  } catch (error) {
    throw explainMissingExport(error);
  }
}

/** The engine says which export is missing, but not who wanted it or what there is instead. */
function explainMissingExport(error: unknown): unknown {
  const wanted =
    error instanceof SyntaxError && /^Could not find export '(.*)' in module/.exec(error.message)?.[1];
  if (!wanted) return error;
  for (const importer of compiled.keys()) {
    for (const { specifier, name, frame } of importsOf(importer)) {
      if (name !== wanted) continue;
      const target = resolveImport(specifier, importer);
      // The engine cuts a long name short.
      if (!error.message.includes(`in module '${target.slice(0, 48)}`)) continue;
      const builtin = builtins.get(target);
      const offered = builtin ? ` It has: ${Object.keys(builtin).join(", ")}.` : "";
      return placeAt(
        new SyntaxError(`The module '${specifier}' has no export named '${name}'.${offered}`),
        frame,
      );
    }
  }
  return error;
}

/** The first thing that every ES module does. Returns the names that a CommonJS file would have. */
function enter(meta: object, filename: string): object {
  const [dirname, require, module] = [folderOf(filename), createRequire(filename), moduleAt(filename)];
  Object.assign(meta, {
    url: toFileUrl(filename),
    filename,
    dirname,
    main: module === require.main,
    resolve(specifier: string): string {
      const name = require.resolve(specifier);
      return builtins.has(name) ? name : toFileUrl(name);
    },
  });
  return { exports: module.exports, require, module, __filename: filename, __dirname: dirname };
}

function moduleAt(filename: string): Module {
  const module = modules.get(filename) ?? { id: filename, filename, exports: {} };
  modules.set(filename, module);
  return module;
}

function compile(path: string, source?: Uint8Array): Runnable {
  const file: Compiled = compiled.get(path) ?? JSON.parse(engine.compile(path, source ?? read(path)));
  if (file.kind === "invalid") throw placeAt(new SyntaxError(file.message), file.frame);
  compiled.set(path, file);
  return file;
}

function importsOf(path: string): Import[] {
  return compiled.get(path)?.imports ?? [];
}

function isJson(path: string): boolean {
  return /\.json$/i.test(path) && path !== program().path;
}

function parseJson(path: string): unknown {
  const text = engine.decodeUtf8(read(path)).replace(/^\uFEFF/, "");
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${path}: ${(error as Error).message}`);
  }
}

function read(path: string): Uint8Array {
  return callSync("readFile", { path }).body;
}
