// The library's entry point. The top level runs once, before the snapshot is taken; `main` runs each program.

import { engine } from "./core/engine.ts";
import { installStacks, reportUncaught } from "./core/errors.ts";
import { mendLanguage } from "./core/language/index.ts";
import type { Library } from "./core/library.ts";
import { hasWork, runCallback, runLoop, trackRejection } from "./core/loop.ts";
import { loadModule, resolveImport, startMain } from "./core/modules.ts";
import { absolute } from "./core/paths.ts";
import { exit, lifecycle, type Program, setProgram } from "./core/process.ts";
import { addBuiltins } from "./core/resolve.ts";
import { glue } from "./glue/index.ts";
import { intl } from "./intl/index.ts";
import { node } from "./node/index.ts";
import { refuseLegacyMatches } from "./node/regexp.ts";
import { skills } from "./skills.ts";

const libraries: Library[] = [node, intl, glue, skills];

installStacks();
mendLanguage();
refuseLegacyMatches();
for (const library of libraries) {
  addBuiltins(library);
  Object.defineProperties(globalThis, Object.getOwnPropertyDescriptors(library.globals ?? {}));
}
engine.register(main, resolveImport, loadModule, trackRejection);

function main(description: string, source: Uint8Array): never {
  const program: Program = JSON.parse(description);
  program.path = absolute(program.path, program.cwd);
  setProgram(program);
  for (const library of libraries) library.start?.();

  let awaiting = false;
  runCallback(() => {
    const evaluation = startMain(program.path, source);
    if (!evaluation) return;
    awaiting = true;
    const settle = () => {
      awaiting = false;
    };
    evaluation.then(settle, (error) => {
      settle();
      reportUncaught(error);
    });
    // In Node an ES module is itself run by a promise job, so its jobs come before its ticks.
    engine.runJobs();
  });
  do {
    runLoop();
    runCallback(lifecycle.idle);
  } while (hasWork());

  if (awaiting)
    engine.fail(
      "The program ended while a top-level await was waiting for a promise that nothing will settle.",
      "",
    );
  runCallback(() => exit(lifecycle.finish()));
  // Reached only if finishing threw, and the program handled that.
  return exit(0);
}
