// The makers' compiler, which is built to be a web worker that speaks Comlink.

export type SourceFile = [name: string, text: string];
/** A compiled interface, under `path:alias`. */
export type InterfaceFile = [key: string, bytes: Uint8Array];

export interface Package {
  name: string;
  sources: SourceFile[];
  imports?: InterfaceFile[];
  /** Core's packages, which are in scope without an import. */
  standard?: InterfaceFile[];
  isMain?: boolean;
}

/** `core` is the package's code and `mi` its interface. Each diagnostic is a JSON text. */
export interface Built {
  core?: Uint8Array;
  mi?: Uint8Array;
  diagnostics: string[];
}

interface Reply {
  type: "RAW" | "HANDLER";
  value: unknown;
}

export class Compiler {
  #send: (event: unknown) => void = () => {};
  #settle: (reply: Reply) => void = () => {};
  #start: (load: typeof require) => void;

  constructor(script: string) {
    Object.assign(globalThis, {
      addEventListener: (_: string, listener: (event: unknown) => void) => {
        this.#send = listener;
      },
      postMessage: (reply: Reply) => this.#settle(reply),
    });
    this.#start = new Function("require", script) as (load: typeof require) => void;
    this.reset();
  }

  /** The compiler keeps its diagnostics for good, so one program's errors would fail the next. */
  reset(): void {
    // Each start adds a listener, which would keep the one before it in memory.
    process.removeAllListeners("uncaughtException");
    this.#start(require);
  }

  build({ name, sources, imports = [], standard = [], isMain = false }: Package): Promise<Built> {
    return this.#call("buildPackage", {
      pkg: name,
      pkgSources: [`${name}:source:/`],
      mbtFiles: sources,
      miFiles: imports,
      indirectImportMiFiles: [],
      stdMiFiles: standard,
      isMain,
      target: "wasm",
      errorFormat: "json",
      enableValueTracing: false,
      noOpt: false,
    });
  }

  /** Builds a package that has no reason to fail. */
  async buildLibrary(library: Package): Promise<Required<Built>> {
    const { core, mi, diagnostics } = await this.build(library);
    if (core && mi) return { core, mi, diagnostics };
    throw new Error(`${library.name} does not compile:\n${diagnostics.join("\n")}`);
  }

  /** Each of `packages` must come after those it depends on. */
  async link(main: string, packages: Uint8Array[]): Promise<Uint8Array> {
    const { result } = await this.#call<{ result: Uint8Array }>("linkCore", {
      main,
      coreFiles: packages,
      pkgSources: [`${main}:source:/`],
      sources: {},
      exportedFunctions: [],
      target: "wasm",
      outputFormat: "wasm",
      testMode: false,
      debug: false,
      noOpt: false,
      sourceMap: false,
      stopOnMain: false,
    });
    return result;
  }

  async #call<T>(method: string, value: object): Promise<T> {
    const reply = await new Promise<Reply>((settle) => {
      this.#settle = settle;
      this.#send({
        data: { id: method, type: "APPLY", path: [method], argumentList: [{ type: "RAW", value }] },
      });
    });
    if (reply.type === "RAW") return reply.value as T;
    throw new Error(`${method} failed: ${JSON.stringify(reply.value).slice(0, 300)}`);
  }
}
