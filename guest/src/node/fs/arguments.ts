/** The arguments that many `fs` functions share. */

import { decodeUtf8 } from "../../host.ts";
import { abortError, coded, invalidType } from "../errors.ts";
import { inspect } from "../inspect/index.ts";
import { absolute } from "../process/directory.ts";
import { fileURLToPath } from "../url.ts";
import type { AbortSignal } from "../web/events.ts";
import { URL } from "../web/url.ts";
import { asSystemError } from "./errors.ts";

export type PathLike = string | Uint8Array | URL;
export type Mode = number | string;
export type Options<Extra = object> =
  (Partial<Extra> & { encoding?: string | null; signal?: AbortSignal }) | string | null;

export function pathOf(given: unknown, name = "path"): string {
  if (given instanceof URL) return pathOf(fileURLToPath(given), name);
  if (given instanceof Uint8Array) return pathOf(decodeUtf8(given), name);
  if (typeof given !== "string")
    throw invalidType(name, "of type string or an instance of Buffer or URL", given);
  if (given.includes("\0"))
    throw invalidValue(name, "must be a string, Uint8Array, or URL without null bytes", given);
  return given.toWellFormed();
}

/** Runs host calls on a path, and reports a fault as the failure of `syscall` on the path as it was written. */
export function onPath<T>(syscall: string, given: PathLike, calls: (path: string) => T): T {
  const path = pathOf(given);
  try {
    return calls(absolute(path));
  } catch (error) {
    throw asSystemError(error, syscall, path);
  }
}

export function onPaths(
  syscall: string,
  source: PathLike,
  target: PathLike,
  calls: (from: string, to: string) => void,
) {
  const [from, to] = [pathOf(source, "src"), pathOf(target, "dest")];
  try {
    calls(absolute(from), absolute(to));
  } catch (error) {
    throw asSystemError(error, syscall, from, to);
  }
}

export function optionsOf<Extra>(given: Options<Extra> | undefined): Exclude<Options<Extra>, string | null> {
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  if (typeof options !== "object") throw invalidType("options", "one of type string or object", options);
  const { signal } = options as { signal?: AbortSignal };
  if (signal?.aborted) throw abortError(signal);
  return options as Exclude<Options<Extra>, string | null>;
}

export function modeOf(mode: Mode | null | undefined): number | undefined {
  if (mode === undefined || mode === null) return undefined;
  const bits = typeof mode === "string" ? Number(`0o${mode}`) : mode;
  if (Number.isInteger(bits) && bits >= 0) return bits & 0o7777;
  throw invalidValue("mode", "must be a 32-bit unsigned integer or an octal string", mode);
}

export function invalidValue(name: string, problem: string, value: unknown): TypeError {
  return coded(
    new TypeError(`The argument '${name}' ${problem}. Received ${inspect(value)}`),
    "ERR_INVALID_ARG_VALUE",
  );
}
