// Builds core for the `wasm` target. The npm package has it built for JavaScript only.

import { readFileSync, writeFileSync, writeSync } from "node:fs";
import ABORT from "../abort.mbt";
import { Compiler, type InterfaceFile, type SourceFile } from "./compiler.ts";
import { artifact, COMPILER, INDEX, type Index } from "./toolchain.ts";

const CORE = "moonbitlang/core/";

interface Description {
  rel: string;
  files: Record<string, { backend: string[]; optlevel: string[] }>;
  deps: { path: string; alias: string }[];
}

/** Fills the working folder from the package's `dist` folder, and prints `[done, total]` as it goes. */
export async function install(dist: string): Promise<void> {
  const script = readFileSync(`${dist}/moonc-worker.js`, "utf8");
  const compiler = new Compiler(script);
  const read = embeddedFiles(readFileSync(`${dist}/moonpad-monaco.js`, "utf8"));
  const packages: Description[] = JSON.parse(read("/lib/core/_build/packages.json")).packages;
  const index: Index = {};

  async function build(path: string): Promise<void> {
    if (path in index) return;
    const description = packages.find(({ rel }) => rel === path);
    if (!description) throw new Error(`core has no package ${path}`);
    const direct = new Map(description.deps.map((dep) => [dep.path.slice(CORE.length), dep.alias]));
    for (const dependency of direct.keys()) await build(dependency);

    const all = [...new Set([...direct.keys()].flatMap((dependency) => [...index[dependency], dependency]))];
    // The compiler wants indirect dependencies as imports too. Their paths serve as aliases that cannot clash.
    const imports = all.map((dependency): InterfaceFile => {
      const name = direct.has(dependency)
        ? direct.get(dependency) || lastPart(dependency)
        : `core/${dependency}`;
      return [`${artifact(dependency, "mi")}:${name}`, readFileSync(artifact(dependency, "mi"))];
    });
    const sources: SourceFile[] = path === "abort" ? [["abort.mbt", ABORT]] : sourcesOf(description, read);
    const { core, mi } = await compiler.buildLibrary({ name: CORE + path, sources, imports });
    save(artifact(path, "core"), core);
    save(artifact(path, "mi"), mi);
    index[path] = all;
    // Written at once, since the event loop gets no turn until the last package is built.
    writeSync(1, `${JSON.stringify([Object.keys(index).length, packages.length])}\n`);
  }

  for (const { rel } of packages) await build(rel);
  save(COMPILER, script);
  save(INDEX, JSON.stringify(index));
}

function sourcesOf({ files }: Description, read: (path: string) => string): SourceFile[] {
  return Object.entries(files)
    .filter(([, { backend, optlevel }]) => backend.includes("Wasm") && optlevel.includes("Release"))
    .map(([url]) => [lastPart(url), read(url.slice(url.indexOf("/")))]);
}

/** Core's sources are base64 strings in the editor's bundle, which is searched as text and never run. */
function embeddedFiles(bundle: string): (path: string) => string {
  const pairs = (pattern: RegExp) =>
    new Map([...bundle.matchAll(pattern)].map(([, key, value]) => [key, value]));
  const variables = pairs(/\["(\/lib\/core\/[^"]+)"\] = ([\w$]+);/g);
  const contents = pairs(/ ([\w$]+) = \w+\("([\w+/=]*)"\)/g);
  return (path) => {
    const content = contents.get(variables.get(path) ?? "");
    if (content === undefined) throw new Error(`the package does not hold ${path}`);
    return Buffer.from(content, "base64").toString();
  };
}

function lastPart(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

function save(name: string, data: string | Uint8Array): void {
  writeFileSync(name, data, { flush: true });
}
