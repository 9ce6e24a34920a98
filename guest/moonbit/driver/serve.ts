// Compiles one program for each line of input, until the input ends.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Compiler, type InterfaceFile, type SourceFile } from "./compiler.ts";
import { exportMemory } from "./memory.ts";
import { artifact, COMPILER, INDEX, type Index } from "./toolchain.ts";

const MAIN = "moltbot/program/main";
const LIBRARY = "moltbot/program/moltbot";

/** A package of core, and the name by which the sources know it. */
interface Import {
  path: string;
  alias: string;
}

interface Request {
  sources: SourceFile[];
  imports: Import[];
  /** Our own package, which is the same in every request. Without it the sources are only parsed. */
  library?: { sources: SourceFile[]; imports: Import[] };
}

interface Response {
  diagnostics: string[];
  /** In base64. */
  module?: string;
}

export async function serve(): Promise<void> {
  const compiler = new Compiler(readFileSync(COMPILER, "utf8"));
  const index: Index = JSON.parse(readFileSync(INDEX, "utf8"));
  let built: { core: Uint8Array; mi: Uint8Array } | undefined;

  /** The prelude, the `wanted` packages and all below them, in the order in which they are linked. */
  function closure(wanted: Import[]): string[] {
    const needed = new Set(
      ["prelude", ...wanted.map(({ path }) => path)].flatMap((path) => [...index[path], path]),
    );
    return Object.keys(index).filter((path) => needed.has(path));
  }

  function interfaces(wanted: Import[]): { imports: InterfaceFile[]; standard: InterfaceFile[] } {
    const read = (path: string) => readFileSync(artifact(path, "mi"));
    return {
      imports: wanted.map(({ path, alias }) => [`${artifact(path, "mi")}:${alias}`, read(path)]),
      standard: closure(wanted).map((path) => [`/lib/core/${path}:${path}`, read(path)]),
    };
  }

  async function answer({ sources, imports, library }: Request): Promise<Response> {
    if (!library) return { diagnostics: (await compiler.build({ name: MAIN, sources })).diagnostics };

    built ??= await compiler.buildLibrary({
      name: LIBRARY,
      sources: library.sources,
      ...interfaces(library.imports),
    });
    const scope = interfaces(imports);
    scope.imports.push(["moltbot.mi:moltbot", built.mi]);
    const { core, diagnostics } = await compiler.build({ name: MAIN, sources, isMain: true, ...scope });
    if (!core) return { diagnostics };

    const below = closure([...imports, ...library.imports]).map((path) =>
      readFileSync(artifact(path, "core")),
    );
    const module = exportMemory(await compiler.link(MAIN, [...below, built.core, core]));
    return { diagnostics, module: Buffer.from(module).toString("base64") };
  }

  for await (const line of createInterface({ input: process.stdin })) {
    const response = await answer(JSON.parse(line));
    await new Promise<void>((sent) => process.stdout.write(`${JSON.stringify(response)}\n`, sent));
    compiler.reset();
  }
}
