/** The part of `node:child_process` that takes an argument list and gives all the output at the end. */

import type { Body, Pipeline } from "../core/calls.ts";
import { callAsync, callSync, write } from "../host.ts";
import type { Buffer } from "../node/buffer/buffer.ts";
import { absent, notAvailable } from "../node/errors.ts";
import { promisify } from "../node/promisify.ts";
import { complete, type Output } from "./output.ts";
import { bodyOf, commandOf, type Options, timeoutOf } from "./request.ts";

const USE_CMD =
  'There is no shell. Use await Cmd("git", ["status"]).output(), which gives {code, stdout, stderr}.';

interface NodeOptions extends Options {
  input?: unknown;
  encoding?: string | null;
  stdio?: string | unknown[];
  shell?: unknown;
}

interface Call {
  pipeline: Pipeline;
  input: Body;
  options: NodeOptions;
}

type Data = string | Buffer | null;

function spawnSync(file: unknown, ...rest: unknown[]): object {
  const call = parse(file, rest);
  try {
    const { code, stdout, stderr } = runSync(call);
    return { status: code, signal: null, output: [null, stdout, stderr], stdout, stderr };
  } catch (error) {
    return { status: null, signal: null, output: null, stdout: null, stderr: null, error };
  }
}

function execFileSync(file: unknown, ...rest: unknown[]): Data {
  const call = parse(file, rest);
  const { code, stdout, stderr } = runSync(call);
  if (code !== 0) throw Object.assign(failed(call, stderr), { status: code, stdout, stderr });
  return stdout;
}

async function execFileAsync(file: unknown, ...rest: unknown[]): Promise<{ stdout: Data; stderr: Data }> {
  const call = parse(file, rest);
  const output = complete(await callAsync("execute", call.pipeline), call.pipeline, new Error());
  const { code, stdout, stderr } = deliver(output, { encoding: "utf8", ...call.options });
  if (code !== 0) throw Object.assign(failed(call, stderr), { code, stdout, stderr });
  return { stdout, stderr };
}

function execFile(file: unknown, ...rest: unknown[]): void {
  const callback = rest.find((arg) => typeof arg === "function");
  execFileAsync(file, ...rest).then(
    ({ stdout, stderr }) => callback?.(null, stdout, stderr),
    (error) => {
      if (!callback) throw error;
      callback(error, error.stdout ?? "", error.stderr ?? "");
    },
  );
}

function parse(file: unknown, rest: unknown[]): Call {
  const isOptions = (arg: unknown) => typeof arg === "object" && arg !== null && !Array.isArray(arg);
  const options: NodeOptions = rest.find(isOptions) ?? {};
  if (options.shell) throw notAvailable("The shell option", USE_CMD);
  const args = isOptions(rest[0]) || typeof rest[0] === "function" ? [] : (rest[0] ?? []);
  const pipeline = { commands: [commandOf(file, args, options)], timeoutMs: timeoutOf(options) };
  return { pipeline, input: bodyOf(options.input), options };
}

function runSync({ pipeline, input, options }: Call): Output<Data> {
  return deliver(complete(callSync("execute", pipeline, input), pipeline, new Error()), options);
}

function deliver(output: Output<Buffer>, { encoding, stdio }: NodeOptions): Output<Data> {
  const data = (stream: "stdout" | "stderr", descriptor: number): Data => {
    const mode = Array.isArray(stdio) ? stdio[descriptor] : stdio;
    if (mode === "inherit") write(stream, output[stream]);
    if (mode === "inherit" || mode === "ignore") return null;
    return encoding && encoding !== "buffer" ? output[stream].toString(encoding) : output[stream];
  };
  return { code: output.code, stdout: data("stdout", 1), stderr: data("stderr", 2) };
}

function failed({ pipeline }: Call, stderr: Data): Error {
  const words = pipeline.commands.flatMap(({ program, args }) => [program, ...args]);
  return new Error(`Command failed: ${words.join(" ")}\n${stderr ?? ""}`);
}

export const childProcess = {
  spawnSync,
  execFileSync,
  execFile: Object.assign(execFile, { [promisify.custom]: execFileAsync }),
  ...absent("child_process", ["exec", "execSync", "spawn", "fork"], USE_CMD),
};
