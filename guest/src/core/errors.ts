// Stacks that read like Node's and name the program's own lines, and the report of an uncaught error.

import { engine } from "./engine.ts";
import { lifecycle } from "./process.ts";

const MAX_CAUSES = 5;
const TOO_MANY_ARGUMENTS = /^RangeError: too many arguments in function call \(only \d+ allowed\)$/i;

/** Errors that no stack can place, such as a failed `import`, are given a frame by hand. */
export function placeAt<Thrown extends Error>(error: Thrown, frame: string | undefined): Thrown {
  if (frame) error.stack = `${headline(error)}\n${frame}`;
  return error;
}

export function installStacks(): void {
  // The engine counts the library's frames too, and they are dropped afterwards.
  Reflect.set(Error, "stackTraceLimit", 32);

  // Mapping waits until the stack is read, which for most caught errors is never.
  const engineStack = Object.getOwnPropertyDescriptor(Error.prototype, "stack")?.get;
  Object.defineProperty(Error.prototype, "stack", {
    configurable: true,
    get() {
      const frames: unknown = engineStack?.call(this);
      return typeof frames === "string" ? stackOf(this, frames) : undefined;
    },
    set(value) {
      setStack(this, value);
    },
  });

  const capture: (target: object, above: unknown) => void = Reflect.get(Error, "captureStackTrace");
  Reflect.set(Error, "captureStackTrace", function captureStackTrace(target: Error, above?: unknown) {
    capture(target, above ?? captureStackTrace);
    setStack(target, stackOf(target, target.stack ?? ""));
  });
}

function setStack(error: object, value: unknown): void {
  Object.defineProperty(error, "stack", { value, writable: true, configurable: true, enumerable: false });
}

function stackOf(error: object, engineFrames: string): string {
  const frames = engine.mapStack(engineFrames);
  return frames ? `${headline(error)}\n${frames}` : headline(error);
}

function headline(error: object): string {
  const text = Error.prototype.toString.call(error);
  return TOO_MANY_ARGUMENTS.test(text)
    ? `${text}. Instead of spreading a long array, use a loop, reduce or concat.`
    : text;
}

/** Ends the run with the error, unless the program has a handler for it. */
export function reportUncaught(error: unknown, rejected?: Promise<unknown>): void {
  try {
    if (lifecycle.uncaught(error, rejected)) return;
  } catch (inHandler) {
    fail(inHandler);
  }
  fail(error);
}

function fail(error: unknown): never {
  try {
    const lines = [describe(error)];
    for (let at = error; at instanceof Error && at.cause !== undefined && lines.length <= MAX_CAUSES; ) {
      at = at.cause;
      lines.push(`Caused by: ${describe(at)}`);
    }
    return engine.fail(lines.join("\n"), error instanceof Error ? framesOf(error) : "");
  } catch {
    return engine.fail("The program threw a value that cannot be shown.", "");
  }
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return `Uncaught ${lifecycle.inspect(error)}`;
  const code: unknown = Reflect.get(error, "code");
  const text = headline(error);
  return typeof code === "string" && !text.includes(code) ? `${text} [${code}]` : text;
}

/** Leaves out the message, which may quote another error's stack. */
function framesOf(error: Error): string {
  return String(error.stack).replace(error.message, "");
}
