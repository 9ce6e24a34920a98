/** `console`. */

import { now, write } from "../host.ts";
import { format } from "./inspect/format.ts";
import { inspect } from "./inspect/index.ts";
import type { InspectOptions } from "./inspect/options.ts";
import { table } from "./inspect/table.ts";

type Sink = { write(text: string): unknown };

function methodsFor(stdout: Sink, stderr: Sink) {
  const counts = new Map<string, number>();
  const started = new Map<string, number>();
  let indent = "";

  const print = (sink: Sink, text: string) => {
    sink.write(`${indent ? indent + text.replaceAll("\n", `\n${indent}`) : text}\n`);
  };
  const printer =
    (sink: Sink) =>
    (...values: unknown[]) =>
      print(sink, values.length === 1 && typeof values[0] === "string" ? values[0] : format(...values));
  const log = printer(stdout);
  const error = printer(stderr);

  function group(...label: unknown[]): void {
    if (label.length > 0) log(...label);
    indent += "  ";
  }

  function timeLog(label = "default", ...values: unknown[]): void {
    const start = started.get(label);
    if (start === undefined) error("Warning: No such label '%s'", label);
    else log("%s: %s", label, duration(now() - start), ...values);
  }

  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    error,
    warn: error,
    group,
    groupCollapsed: group,
    groupEnd(): void {
      indent = indent.slice(2);
    },
    dir(value: unknown, options?: Partial<InspectOptions>): void {
      print(stdout, inspect(value, { customInspect: false, ...options }));
    },
    table(data: unknown, columns?: string[]): void {
      log(typeof data === "object" && data !== null ? table(data, columns) : data);
    },
    trace(...values: unknown[]): void {
      error(Object.assign(new Error(format(...values)), { name: "Trace" }));
    },
    assert(condition: unknown, ...values: unknown[]): void {
      if (!condition)
        error(values.length > 0 ? `Assertion failed: ${format(...values)}` : "Assertion failed");
    },
    count(label = "default"): void {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset(label = "default"): void {
      counts.delete(label);
    },
    time(label = "default"): void {
      if (!started.has(label)) started.set(label, now());
    },
    timeLog,
    timeEnd(label = "default"): void {
      timeLog(label);
      started.delete(label);
    },
    // As in Node, when the output is not a terminal.
    clear(): void {},
  };
}

function duration(milliseconds: number): string {
  return milliseconds < 1000
    ? `${Number(milliseconds.toFixed(3))}ms`
    : `${(milliseconds / 1000).toFixed(3)}s`;
}

class Console {
  constructor(first: Sink | { stdout: Sink; stderr?: Sink }, second?: Sink) {
    const { stdout, stderr } = "write" in first ? { stdout: first, stderr: second } : first;
    Object.assign(this, methodsFor(stdout, stderr ?? stdout));
  }
}

export const console = {
  ...methodsFor({ write: (text) => write("stdout", text) }, { write: (text) => write("stderr", text) }),
  Console,
};
