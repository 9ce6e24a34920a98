// What the program was started with, and how it ends.

import { engine } from "./engine.ts";

export interface Program {
  /** The absolute path of the main file, which need not exist. */
  path: string;
  /** The arguments after the file's name. */
  args: string[];
  cwd: string;
  home: string;
  env: Record<string, string>;
  /** An IANA name. `Date` already follows it. */
  timeZone: string;
  /** As Node names them: `linux`, `darwin`, `win32`; `x64`, `arm64`. */
  platform: string;
  arch: string;
}

let current: Program | undefined;

export function program(): Program {
  if (!current) throw new Error("program() is not known while the library loads: use Library.start");
  return current;
}

export function setProgram(started: Program): void {
  current = started;
}

/** The points where a library can take part in the program's end, by replacing a member. */
export const lifecycle = {
  /** Sees an error that nothing caught, and returns true to let the program go on. */
  uncaught: (_error: unknown, _rejected?: Promise<unknown>): boolean => false,
  /** Called whenever nothing is left to wait for. It may start more work. */
  idle: (): void => {},
  /** Called once when the program has run to its end, and returns the exit code. */
  finish: (): number => 0,
  /** Shows a thrown value that is not an error. */
  inspect: (value: unknown): string => String(value),
};

/** Ends the run at once, without `lifecycle.finish`. Any code but 0 is a failure. */
export function exit(code: number): never {
  return engine.exit(code);
}
