/** `node:timers` and `node:timers/promises`. */

import { setImmediateTask, setTimer, type Task } from "../host.ts";
import { abortError, expectFunction } from "./errors.ts";
import { promisify } from "./promisify.ts";
import type { AbortSignal } from "./web/events.ts";

/** The timers that were turned into numbers, by which they can also be cleared. */
const numbered = new Map<number, Timeout>();
let lastNumber = 0;

class Handle {
  #task?: Task;
  #kept = true;

  protected follow(task: Task): this {
    this.#task?.cancel();
    this.#task = task;
    task.keepAlive(this.#kept);
    return this;
  }

  ref(): this {
    return this.#keep(true);
  }

  unref(): this {
    return this.#keep(false);
  }

  hasRef(): boolean {
    return this.#kept;
  }

  close(): this {
    this.#task?.cancel();
    return this;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #keep(kept: boolean): this {
    this.#kept = kept;
    this.#task?.keepAlive(kept);
    return this;
  }
}

class Immediate extends Handle {
  constructor(callback: () => void) {
    super();
    this.follow(setImmediateTask(callback));
  }
}

class Timeout extends Handle {
  #fire: () => void;
  #delay: number;
  #number = 0;
  #closed = false;

  constructor(callback: unknown, delay: unknown, args: unknown[], repeats: boolean) {
    super();
    expectFunction("callback", callback);
    this.#delay = Number(delay) >= 1 && Number(delay) < 2 ** 31 ? Math.trunc(Number(delay)) : 1;
    this.#fire = () => {
      if (repeats) this.refresh();
      else numbered.delete(this.#number);
      callback.apply(this, args);
    };
    this.refresh();
  }

  refresh(): this {
    return this.#closed ? this : this.follow(setTimer(this.#fire, this.#delay));
  }

  override close(): this {
    this.#closed = true;
    numbered.delete(this.#number);
    return super.close();
  }

  [Symbol.toPrimitive](): number {
    this.#number ||= ++lastNumber;
    numbered.set(this.#number, this);
    return this.#number;
  }
}

function setTimeout(callback: unknown, delay?: unknown, ...args: unknown[]): Timeout {
  return new Timeout(callback, delay, args, false);
}

function setInterval(callback: unknown, delay?: unknown, ...args: unknown[]): Timeout {
  return new Timeout(callback, delay, args, true);
}

function setImmediate(callback: unknown, ...args: unknown[]): Immediate {
  expectFunction("callback", callback);
  return new Immediate(() => callback(...args));
}

function clear(timer: unknown): void {
  (timer instanceof Handle ? timer : numbered.get(Number(timer)))?.close();
}

export const timers = {
  setTimeout,
  setInterval,
  setImmediate,
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};

interface WaitOptions {
  signal?: AbortSignal;
  ref?: boolean;
}

function wait<T>(
  schedule: (callback: () => void) => Handle,
  value: T,
  options: WaitOptions = {},
): Promise<T> {
  const { signal, ref = true } = options;
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const handle = schedule(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (!ref) handle.unref();
    const abort = () => {
      handle.close();
      if (signal) reject(abortError(signal));
    };
    signal?.addEventListener("abort", abort);
  });
}

const sleep = (delay?: number, value?: unknown, options?: WaitOptions) =>
  wait((callback) => setTimeout(callback, delay), value, options);
const nextTurn = (value?: unknown, options?: WaitOptions) => wait(setImmediate, value, options);

export const timerPromises = {
  setTimeout: sleep,
  setImmediate: nextTurn,
  async *setInterval(delay?: number, value?: unknown, options?: WaitOptions) {
    while (true) yield sleep(delay, value, options);
  },
  scheduler: {
    wait: (delay: number, options?: WaitOptions) => sleep(delay, undefined, options),
    yield: () => nextTurn(),
  },
};

Object.defineProperty(setTimeout, promisify.custom, { value: sleep });
Object.defineProperty(setImmediate, promisify.custom, { value: nextTurn });
