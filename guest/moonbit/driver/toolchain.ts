// The files of an installed toolchain, which is the driver's working folder.

export const COMPILER = "moonc.js";
export const INDEX = "core.json";

/** Core's packages by path, each with all that it depends on, and after all of that. */
export type Index = Record<string, string[]>;

export const artifact = (path: string, kind: "mi" | "core"): string => `${path.replaceAll("/", "-")}.${kind}`;
