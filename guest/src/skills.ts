// The bundled skills' modules. Each is an ordinary program that the build bundles apart, and that stays text
// until it is imported, so that other runs do not pay for it.

import officeSource from "skill:office";
import { createRequire, type Library, program } from "./host.ts";

export const skills: Library = {
  modules: { "moltbot/office": lazily(officeSource, ["docx", "xlsx"]) },
  absentModules: Object.fromEntries(
    ["docx", "mammoth", "xlsx", "exceljs"].map((name) => [
      name,
      'Use import { docx, xlsx } from "moltbot/office", which tool_describe explains.',
    ]),
  ),
};

function lazily(source: string, names: string[]): object {
  const module: { exports?: Record<string, unknown> } = {};
  const load = () => {
    if (!module.exports) new Function("require", "module", source)(createRequire(program().path), module);
    return module.exports;
  };
  const getters = names.map((name) => [name, { enumerable: true, get: () => load()?.[name] }]);
  return Object.defineProperties({}, Object.fromEntries(getters));
}
