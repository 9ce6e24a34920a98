/** `node:path`, in its POSIX form. */

import posix from "path-browserify";
import { absent, invalidType } from "./errors.ts";

const format = posix.format;

// The package predates Node's error codes, and the dot that `format` puts before a bare extension.
for (const name of [
  "resolve",
  "join",
  "normalize",
  "isAbsolute",
  "relative",
  "dirname",
  "extname",
  "parse",
]) {
  const original = Reflect.get(posix, name);
  const variadic = name === "resolve" || name === "join";
  Reflect.set(posix, name, (...parts: unknown[]) => {
    for (const part of variadic ? parts : [parts[0]]) {
      if (typeof part !== "string") throw invalidType("path", "of type string", part);
    }
    return original(...parts);
  });
}

export const path = Object.assign(posix, {
  format: (parts: { ext?: string }) => format({ ...parts, ext: parts.ext?.replace(/^(?=[^.])/, ".") }),
  toNamespacedPath: (given: string) => given,
  win32: {
    sep: "\\",
    ...absent("path.win32", Object.keys(posix).filter(isFunction), "Use forward slashes."),
  },
});

function isFunction(name: string): boolean {
  return typeof Reflect.get(posix, name) === "function";
}
