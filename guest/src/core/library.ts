/** One part of the guest library. `boot.ts` installs each before the snapshot is taken. */
export interface Library {
  /**
   * Built-in modules by their name without `node:`. The value is what `require` and a default import give,
   * and its enumerable properties, read when the program first imports it, are the named exports.
   */
  modules?: Record<string, object>;
  /** Modules that are left out on purpose, each with a sentence that names the alternative. */
  absentModules?: Record<string, string>;
  /** Copied to `globalThis`, getters as getters. */
  globals?: object;
  /** Called at the start of every run, when `program()` is known. Keep it cheap. */
  start?(): void;
}
