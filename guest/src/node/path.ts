/** `node:path`, which is Node's own code as a package. */

import "./global.ts";
import { posix, win32 } from "path-unified";
import { invalidType } from "./errors.ts";

// The package's errors have no code, and these are the functions that programs pass `undefined` to.
for (const name of ["resolve", "join", "dirname", "extname", "parse"]) {
  const original = Reflect.get(posix, name);
  const variadic = name === "resolve" || name === "join";
  Reflect.set(posix, name, (...parts: unknown[]) => {
    for (const part of variadic ? parts : [parts[0]]) {
      if (typeof part !== "string") throw invalidType("path", "of type string", part);
    }
    return original(...parts);
  });
}

export const path = Object.assign(posix, { posix, win32 });
