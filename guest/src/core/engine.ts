// The functions that the worker gives the library. Their other half is `crates/sandbox/src/js/bindings.rs`.

/** A JSON `{Ok: value}` or `{Err: fault}`, and a body. */
export type RawAnswer = [json: string, body: Uint8Array<ArrayBuffer>];

/** Mirrors `Compiled` in `crates/sandbox/src/js/compile.rs`. A frame is one line of a stack. */
export type Compiled =
  | { kind: "module" | "commonJs"; code: string; imports: Import[] }
  | { kind: "invalid"; message: string; frame: string };

export interface Import {
  specifier: string;
  name: string | null;
  frame: string;
}

interface Engine {
  /** Hands over the functions that the worker calls. */
  register(
    main: (program: string, source: Uint8Array) => void,
    resolve: (specifier: string, importer: string) => string,
    load: (name: string) => string,
    trackRejection: (promise: Promise<unknown>, reason: unknown, handled: number) => void,
  ): void;
  /** Sends a host call and returns its id. */
  send(json: string, body: string | Uint8Array): number;
  /** Blocks until the call is answered. */
  receive(id: number): RawAnswer;
  /** Blocks until any call is answered, and returns its id; or returns nothing when the time is up. */
  wait(milliseconds: number): number | undefined;
  native(name: string, json: string, body: string | Uint8Array): RawAnswer;
  /** Returns the rows, or else a fault as JSON. */
  parseCsv(options: string, body: string | Uint8Array): unknown[] | string;
  stdout(data: string | Uint8Array): void;
  stderr(data: string | Uint8Array): void;
  encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
  decodeUtf8(bytes: Uint8Array): string;
  now(): number;
  /** While this is 1, the times that `Date` asks the zone about are taken as local ones. */
  expectWallTimes(on: 0 | 1): void;
  peekPromise(promise: Promise<unknown>): [state: 0 | 1 | 2, value: unknown];
  /** Runs promise jobs until none is left. */
  runJobs(): void;
  /** Turns TypeScript or JavaScript into what QuickJS runs. Returns a `Compiled` as JSON. */
  compile(path: string, source: Uint8Array): string;
  /** Evaluates a script and returns its value. */
  evalScript(name: string, code: string): unknown;
  /** Loads and starts an ES module. */
  evalModule(name: string, code: string): Promise<unknown>;
  /** Rewrites the engine's stack frames to the lines of the source, and drops the library's. */
  mapStack(stack: string): string;
  /** Ends the run with an exit code. No `catch` or `finally` sees it. */
  exit(code: number): never;
  /** Ends the run with an error, to be shown at the first frame of the mapped stack. */
  fail(message: string, stack: string): never;
}

export const engine: Engine = Reflect.get(globalThis, "__engine");
Reflect.deleteProperty(globalThis, "__engine");
