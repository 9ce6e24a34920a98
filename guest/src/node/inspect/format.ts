/** `util.format`: the arguments of `console.log` as one line. */

import { inspect } from "./index.ts";
import type { InspectOptions } from "./options.ts";
import { showNumber } from "./primitives.ts";

type Options = Partial<InspectOptions> | undefined;

export function format(...values: unknown[]): string {
  return formatWithOptions(undefined, ...values);
}

export function formatWithOptions(options: Options, ...values: unknown[]): string {
  const [first] = values;
  let used = 0;
  const parts: string[] = [];
  if (typeof first === "string" && values.length > 1) {
    used = 1;
    const filled = first.replace(/%[sdifjoOc%]/g, (mark) => {
      if (mark === "%%") return "%";
      return used < values.length ? substitute(mark, values[used++], options) : mark;
    });
    parts.push(filled);
  }
  for (const value of values.slice(used))
    parts.push(typeof value === "string" ? value : inspect(value, options));
  return parts.join(" ");
}

function substitute(mark: string, value: unknown, options: Options): string {
  switch (mark) {
    case "%s":
      if (typeof value === "number" || typeof value === "bigint") return inspect(value);
      if (typeof value !== "object" || value === null || hasOwnToString(value)) return String(value);
      return inspect(value, { ...options, depth: 0, colors: false });
    case "%d":
    case "%i":
      if (typeof value === "bigint") return `${value}n`;
      if (typeof value === "symbol") return "NaN";
      return showNumber(mark === "%d" ? Number(value) : Number.parseInt(String(value), 10));
    case "%f":
      return showNumber(Number.parseFloat(String(value)));
    case "%j":
      try {
        return String(JSON.stringify(value));
      } catch (error) {
        if (error instanceof TypeError && error.message.includes("circular")) return "[Circular]";
        throw error;
      }
    case "%o":
      return inspect(value, { ...options, showHidden: true, depth: 4 });
    case "%O":
      return inspect(value, options);
    default:
      return "";
  }
}

function hasOwnToString(value: object): boolean {
  return typeof value.toString === "function" && !String(value.toString).includes("[native code]");
}
