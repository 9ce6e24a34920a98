/**
 * `RegExp.$1` and its kin, which the engine lacks. Recording every match would slow all regular expressions,
 * and the library's own matches would overwrite the program's, so they refuse instead of being `undefined`.
 */

import { notAvailable } from "./errors.ts";

const NAMES = "$1 $2 $3 $4 $5 $6 $7 $8 $9 $_ $& $+ $` $' input lastMatch lastParen leftContext rightContext";
const INSTEAD = "Use the array that match() or exec() returns, or the arguments of replace()'s callback.";

export function refuseLegacyMatches(): void {
  for (const name of NAMES.split(" ")) {
    Object.defineProperty(RegExp, name, {
      configurable: true,
      get(): never {
        throw notAvailable(`RegExp.${name}`, INSTEAD);
      },
    });
  }
}
