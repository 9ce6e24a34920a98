/** Between synchronous functions, callbacks and promises. */

import { nextTick, setImmediateTask } from "../host.ts";
import { expectFunction } from "./errors.ts";

export function promisify(original: unknown): unknown {
  expectFunction("original", original);
  return (
    Reflect.get(original, promisify.custom) ??
    function promisified(this: unknown, ...args: unknown[]) {
      return new Promise((resolve, reject) => {
        original.call(this, ...args, (error: unknown, value: unknown) =>
          error ? reject(error) : resolve(value),
        );
      });
    }
  );
}
promisify.custom = Symbol.for("nodejs.util.promisify.custom");

export function callbackify(original: unknown): unknown {
  expectFunction("original", original);
  return function callbackified(this: unknown, ...args: unknown[]) {
    const callback = args.pop();
    expectFunction("callback", callback);
    Promise.resolve(original.apply(this, args)).then(
      (value) => nextTick(() => callback(null, value)),
      (error) => nextTick(() => callback(error || new Error("Promise was rejected with falsy value"))),
    );
  };
}

export type Operation = (...args: never[]) => unknown;

// Both forms below do the work at once, while the caller's line is still on the stack for an error to name,
// and hold the outcome back until a later turn of the event loop.

export function withPromise(operation: Operation): (...args: unknown[]) => Promise<unknown> {
  return (...args) =>
    new Promise((resolve, reject) => {
      try {
        const value = operation(...(args as never[]));
        setImmediateTask(() => resolve(value));
      } catch (error) {
        setImmediateTask(() => reject(error));
      }
    });
}

/** `results` turns the operation's value into what follows the callback's first argument. */
export function withCallback(
  operation: Operation,
  results = (value: unknown, _args: unknown[]): unknown[] => (value === undefined ? [] : [value]),
): (...args: unknown[]) => void {
  return (...args) => {
    const callback = args.pop();
    expectFunction("cb", callback);
    try {
      const values = results(operation(...(args as never[])), args);
      setImmediateTask(() => callback(null, ...values));
    } catch (error) {
      if (error instanceof TypeError) throw error;
      setImmediateTask(() => callback(error));
    }
  };
}
