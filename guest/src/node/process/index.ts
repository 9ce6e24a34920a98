/** `process`. Streams depend on it, so its own streams are added by `stdio.ts`. */

import { EventEmitter } from "events";
import { exit, lifecycle, nextTick, now, program, write } from "../../host.ts";
import { absent, expectFunction, invalidType } from "../errors.ts";
import { inspect } from "../inspect/index.ts";
import { changeDirectory, currentDirectory } from "./directory.ts";

/** The release whose behaviour this library follows. */
const NODE_VERSION = "20.20.0";

const environment: Record<string, string> = {};
let exiting = false;

function hrtime(earlier: [number, number] = [0, 0]): [number, number] {
  const nanoseconds = Math.round(now() * 1e6) - earlier[0] * 1e9 - earlier[1];
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(now() * 1e6));

const members = {
  title: "moltbot",
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION },
  pid: 1,
  argv: [] as string[],
  argv0: "moltbot",
  execArgv: [],
  execPath: "moltbot",
  platform: "",
  arch: "",
  exitCode: undefined as number | string | undefined,
  env: new Proxy(environment, { set: (target, name, value) => Reflect.set(target, name, String(value)) }),
  cwd: currentDirectory,
  chdir: changeDirectory,
  hrtime,
  uptime: () => now() / 1000,

  exit(code?: number | string | null): never {
    if (code !== undefined && code !== null) {
      if (!Number.isInteger(Number(code))) throw invalidType("code", "of type number", code);
      process.exitCode = code;
    }
    return exit(finish());
  },

  nextTick(callback: unknown, ...args: unknown[]): void {
    expectFunction("callback", callback);
    nextTick(() => callback(...args));
  },

  emitWarning(warning: string | Error, type?: unknown): void {
    const name = typeof type === "string" ? type : "Warning";
    const error = warning instanceof Error ? warning : Object.assign(new Error(warning), { name });
    nextTick(() => {
      write("stderr", `${error}\n`);
      process.emit("warning", error);
    });
  },

  ...absent(
    "process",
    ["memoryUsage", "cpuUsage", "resourceUsage"],
    "Time can be measured with performance.now().",
  ),
  ...absent("process", ["kill", "abort"], "End the program with process.exit(code)."),
  ...absent("process", ["umask", "getuid", "getgid"], "Pass a mode to the fs call, or use fs.chmod."),
  [Symbol.toStringTag]: "process",
};

const process = Object.assign(new EventEmitter(), members);
export default process;

export function startProcess(): void {
  const { path, args, env, home, platform, arch } = program();
  Object.assign(process, { argv: [process.execPath, path, ...args], platform, arch });
  Object.assign(environment, { HOME: home }, env);
}

function finish(): number {
  if (!exiting) {
    exiting = true;
    process.emit("exit", exitCode());
  }
  return exitCode();
}

function exitCode(): number {
  return Number(process.exitCode ?? 0);
}

lifecycle.finish = finish;
lifecycle.inspect = inspect;
lifecycle.idle = () => process.emit("beforeExit", exitCode());
lifecycle.uncaught = (error, rejected) =>
  (rejected !== undefined && process.emit("unhandledRejection", error, rejected)) ||
  process.emit("uncaughtException", error, rejected ? "unhandledRejection" : "uncaughtException");
