/** The part of Node's API that programs can use. `docs/programs.md` lists it, and how it differs. */

import { childProcess } from "../cmd/child-process.ts";
import { Cmd } from "../cmd/index.ts";
import { fetchGlobals } from "../fetch/index.ts";
import { builtinNames, createRequire, type Library } from "../host.ts";
import { absentModules } from "./absent.ts";
import assert, { strict } from "./assert.ts";
import { Buffer } from "./buffer/buffer.ts";
import buffer from "./buffer/index.ts";
import { console } from "./console.ts";
import { crypto, webcrypto } from "./crypto/index.ts";
import { absent } from "./errors.ts";
import { events } from "./events.ts";
import { fs } from "./fs/index.ts";
import { os } from "./os.ts";
import { path } from "./path.ts";
import { performance } from "./performance.ts";
import process, { startProcess } from "./process/index.ts";
import { stdio } from "./process/stdio.ts";
import querystring from "./querystring.ts";
import { readline } from "./readline.ts";
import { stream, streamConsumers, streamPromises } from "./stream/index.ts";
import { StringDecoder } from "./string-decoder.ts";
import { timerPromises, timers } from "./timers.ts";
import { tools } from "./tools.ts";
import { url } from "./url.ts";
import { types, util } from "./util.ts";
import { Blob, File } from "./web/blob.ts";
import { structuredClone } from "./web/clone.ts";
import { AbortController, AbortSignal, CustomEvent, Event, EventTarget } from "./web/events.ts";
import { URLSearchParams } from "./web/search-params.ts";
import { TextDecoder, TextEncoder } from "./web/text.ts";
import { URL } from "./web/url.ts";
import { zlib } from "./zlib.ts";

Object.assign(process, stdio);

const module = {
  createRequire,
  isBuiltin: (name: string) => builtinNames().includes(name.replace(/^node:/, "")),
  get builtinModules(): string[] {
    return builtinNames();
  },
};

export const node: Library = {
  modules: {
    assert,
    "assert/strict": strict,
    buffer,
    child_process: childProcess,
    console,
    crypto,
    events,
    fs,
    "fs/promises": fs.promises,
    module,
    os,
    path,
    "path/posix": path,
    "path/win32": path.win32,
    perf_hooks: {
      performance,
      ...absent("perf_hooks", ["PerformanceObserver"], "Use performance.getEntries()."),
    },
    process,
    querystring,
    readline,
    "readline/promises": readline.promises,
    stream,
    "stream/consumers": streamConsumers,
    "stream/promises": streamPromises,
    string_decoder: { StringDecoder },
    timers: { ...timers, promises: timerPromises },
    "timers/promises": timerPromises,
    url,
    util,
    "util/types": types,
    zlib,
  },
  absentModules,
  globals: {
    ...timers,
    ...fetchGlobals,
    Cmd,
    console,
    process,
    performance,
    crypto: webcrypto,
    tools,
    structuredClone,
    Buffer,
    Blob,
    File,
    URL,
    URLSearchParams,
    TextDecoder,
    TextEncoder,
    AbortController,
    AbortSignal,
    Event,
    CustomEvent,
    EventTarget,
  },
  start: startProcess,
};
