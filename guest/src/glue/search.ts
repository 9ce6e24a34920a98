/** `glob` and `grep`. */

import type * as Api from "moltbot";
import { invalidType } from "../node/errors.ts";
import { absolute } from "../node/process/directory.ts";
import { callForJson, checkOptions } from "./natives.ts";

type Patterns = string | string[];

export const WALK_OPTIONS = ["cwd", "ignore", "dot"];
const GREP_OPTIONS = [...WALK_OPTIONS, "glob", "ignoreCase", "fixed", "word", "invert", "context", "limit"];

export const glob: typeof Api.glob = (pattern, options = {}) => {
  checkOptions("glob", options, [...WALK_OPTIONS, "folders", "ignoreCase"]);
  const { folders, ignoreCase } = options;
  const params = { ...selection(pattern, options), folders: !!folders, ignoreCase: !!ignoreCase };
  return callForJson("glob", "glob", params);
};

export function grep(
  pattern: string | RegExp,
  paths: Patterns | Api.GrepOptions = ".",
  options: Api.GrepOptions = {},
): Api.Match[] {
  if (typeof paths !== "string" && !Array.isArray(paths)) return grep(pattern, ".", paths);
  const isRegExp = pattern instanceof RegExp;
  if (!isRegExp && typeof pattern !== "string") throw invalidType("pattern", "a string or a RegExp", pattern);
  checkOptions("grep", options, GREP_OPTIONS);
  return callForJson("grep", "grep", {
    selection: selection(paths, options),
    pattern: isRegExp ? pattern.source : pattern,
    ignoreCase: !!options.ignoreCase || (isRegExp && pattern.ignoreCase),
    fixed: !!options.fixed,
    word: !!options.word,
    invert: !!options.invert,
    context: options.context ?? 0,
    limit: options.limit,
  });
}

/** Mirrors `Selection` in `glob.rs`. */
export function selection(patterns: Patterns, options: Api.GrepOptions) {
  const [wanted, only] = [[patterns].flat(), [options.glob ?? []].flat()];
  if (wanted.some((pattern) => typeof pattern !== "string"))
    throw invalidType("pattern", "a string or an array of strings", patterns);
  const isNegated = (pattern: string) => pattern.startsWith("!");
  const negated = [...wanted, ...only].filter(isNegated).map((pattern) => pattern.slice(1));
  return {
    cwd: absolute(options.cwd ?? "."),
    patterns: wanted.filter((pattern) => !isNegated(pattern)),
    only: only.filter((pattern) => !isNegated(pattern)),
    ignore: [options.ignore ?? [], negated].flat(),
    dot: !!options.dot,
    folders: false,
    ignoreCase: false,
  };
}
