// The event loop. As in Node, a turn runs due timers, then answers from the host, then immediates, and
// every callback is followed by the queued ticks and promise jobs.

import { engine, type RawAnswer } from "./engine.ts";
import { reportUncaught } from "./errors.ts";
import { Heap } from "./heap.ts";

/** A callback that is waiting for its turn. */
export interface Task {
  cancel(): void;
  /** Says whether the program waits for this task before it ends. At first it does. */
  keepAlive(keep: boolean): void;
}

class Scheduled implements Task {
  static created = 0;
  /** How many tasks the program is waiting for. */
  static awaited = 0;

  readonly order = Scheduled.created++;
  private kept = true;

  constructor(
    public callback: (() => void) | undefined,
    readonly due: number,
  ) {
    Scheduled.awaited++;
  }

  cancel(): void {
    this.keepAlive(false);
    this.callback = undefined;
  }

  keepAlive(keep: boolean): void {
    if (!this.callback || keep === this.kept) return;
    this.kept = keep;
    Scheduled.awaited += keep ? 1 : -1;
  }

  run(): void {
    const { callback } = this;
    this.cancel();
    if (callback) runCallback(callback);
  }

  precedes(other: Scheduled): boolean {
    return this.due === other.due ? this.order < other.order : this.due < other.due;
  }
}

const timers = new Heap<Scheduled>();
const calls = new Map<number, (answer: RawAnswer) => void>();
const rejections = new Map<Promise<unknown>, unknown>();
let immediates: Scheduled[] = [];
let ticks: (() => void)[] = [];

/** Calls back once, after the delay. Timers that are due together fire in the order they were set. */
export function setTimer(callback: () => void, delayMs: number): Task {
  const timer = new Scheduled(callback, engine.now() + delayMs);
  timers.push(timer);
  return timer;
}

/** Calls back at the end of this turn of the loop, like Node's `setImmediate`. */
export function setImmediateTask(callback: () => void): Task {
  const immediate = new Scheduled(callback, 0);
  immediates.push(immediate);
  return immediate;
}

/** Calls back when the running callback returns, like Node's `process.nextTick`. */
export function nextTick(callback: () => void): void {
  ticks.push(callback);
}

export function awaitAnswer(id: number): Promise<RawAnswer> {
  return new Promise((resolve) => calls.set(id, resolve));
}

/** The engine calls this when a promise is rejected with no handler, and again if it gets one. */
export function trackRejection(promise: Promise<unknown>, reason: unknown, handled: number): void {
  if (handled) rejections.delete(promise);
  else rejections.set(promise, reason);
}

/** Runs until nothing is left to wait for. */
export function runLoop(): void {
  while (hasWork()) {
    const now = engine.now();
    while ((timers.peek()?.due ?? Infinity) <= now) timers.pop()?.run();
    if (!hasWork()) return;

    const id = engine.wait(immediates.length > 0 ? 0 : (timers.peek()?.due ?? Infinity) - engine.now());
    if (id !== undefined) {
      const resolve = calls.get(id);
      calls.delete(id);
      runCallback(() => resolve?.(engine.receive(id)));
    }

    const batch = immediates;
    immediates = [];
    for (const immediate of batch) immediate.run();
  }
}

export function hasWork(): boolean {
  return Scheduled.awaited > 0 || calls.size > 0;
}

/** Runs a callback and all the ticks and promise jobs that follow from it. */
export function runCallback(callback: () => void): void {
  guarded(callback);
  do {
    while (ticks.length > 0) {
      const batch = ticks;
      ticks = [];
      for (const tick of batch) guarded(tick);
    }
    while (!guarded(engine.runJobs));
  } while (ticks.length > 0 || reportRejection());
}

function reportRejection(): boolean {
  for (const [promise, reason] of rejections) {
    rejections.delete(promise);
    reportUncaught(reason, promise);
    return true;
  }
  return false;
}

/** Returns whether the callback ran to its end. */
function guarded(callback: () => void): boolean {
  try {
    callback();
    return true;
  } catch (error) {
    reportUncaught(error);
    return false;
  }
}
