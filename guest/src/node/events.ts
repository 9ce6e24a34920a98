/** `node:events`: the package, and what Node has added since it was cut. */

import { EventEmitter } from "events";
import { abortError } from "./errors.ts";
import { type AbortSignal, EventTarget } from "./web/events.ts";

type Source = EventEmitter | EventTarget;
type Options = { signal?: AbortSignal };

/** Listens for an event, and for the errors and aborts that end the wait. Returns how to stop. */
function watch(
  source: Source,
  name: string,
  { signal }: Options,
  hear: (args: unknown[]) => void,
  fail: (error: unknown) => void,
) {
  if (signal?.aborted) throw abortError(signal);
  const stops = [listen(source, name, (...args) => hear(args))];
  if (name !== "error" && !(source instanceof EventTarget)) stops.push(listen(source, "error", fail));
  if (signal) stops.push(listen(signal, "abort", () => fail(abortError(signal))));
  return () => {
    for (const stop of stops) stop();
  };
}

function listen(source: Source, name: string, listener: (...args: unknown[]) => void): () => void {
  if (source instanceof EventTarget) {
    source.addEventListener(name, listener);
    return () => source.removeEventListener(name, listener);
  }
  source.on(name, listener);
  return () => source.off(name, listener);
}

function once(source: Source, name: string, options: Options = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    const settle = (outcome: (value: never) => void) => (value: unknown) => {
      stop();
      outcome(value as never);
    };
    const stop = watch(source, name, options, settle(resolve), settle(reject));
  });
}

function on(source: Source, name: string, options: Options = {}): AsyncGenerator<unknown[]> {
  const heard: unknown[][] = [];
  const errors: unknown[] = [];
  let wake = () => {};
  const into =
    <T>(queue: T[]) =>
    (item: T) => {
      if (errors.length === 0) queue.push(item);
      wake();
    };
  const stop = watch(source, name, options, into(heard), into(errors));
  return (async function* iterate() {
    try {
      while (heard.length > 0 || errors.length === 0) {
        if (heard.length > 0) yield* heard.splice(0);
        else
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
      }
      throw errors[0];
    } finally {
      stop();
    }
  })();
}

export const events = Object.assign(EventEmitter, {
  once,
  on,
  getEventListeners: (emitter: EventEmitter, name: string) => emitter.listeners(name),
  setMaxListeners(count: number, ...sources: Source[]): void {
    if (sources.length === 0) Object.assign(EventEmitter, { defaultMaxListeners: count });
    for (const source of sources) if (source instanceof EventEmitter) source.setMaxListeners(count);
  },
});
