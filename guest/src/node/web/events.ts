/** `EventTarget` and `AbortController`. There is no tree of targets, so nothing bubbles. */

import { nextTick, now, setTimer } from "../../host.ts";
import { invalidType } from "../errors.ts";
import { custom } from "../inspect/options.ts";

interface EventInit {
  bubbles?: boolean;
  cancelable?: boolean;
}

type Listener = ((event: Event) => void) | { handleEvent(event: Event): void };

const stopped = new WeakSet<Event>();

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly timeStamp = now();
  defaultPrevented = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;

  constructor(type: string, init?: EventInit) {
    this.type = String(type);
    this.bubbles = Boolean(init?.bubbles);
    this.cancelable = Boolean(init?.cancelable);
  }

  preventDefault(): void {
    this.defaultPrevented = this.cancelable;
  }

  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  readonly detail: unknown;

  constructor(type: string, init?: EventInit & { detail?: unknown }) {
    super(type, init);
    this.detail = init?.detail ?? null;
  }
}

export class EventTarget {
  /** For each type of event, its listeners and whether each listens only once. */
  #listeners = new Map<string, Map<Listener, boolean>>();

  addEventListener(
    type: string,
    listener: Listener | null,
    options?: { once?: boolean; signal?: AbortSignal },
  ): void {
    const listeners = this.#listeners.get(type) ?? new Map<Listener, boolean>();
    if (!listener || listeners.has(listener) || options?.signal?.aborted) return;
    this.#listeners.set(type, listeners.set(listener, Boolean(options?.once)));
    options?.signal?.addEventListener("abort", () => listeners.delete(listener));
  }

  removeEventListener(type: string, listener: Listener): void {
    this.#listeners.get(type)?.delete(listener);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw invalidType("event", "an instance of Event", event);
    event.target = event.currentTarget = this;
    const listeners = this.#listeners.get(event.type) ?? new Map<Listener, boolean>();
    for (const [listener, once] of [...listeners]) {
      if (!listeners.has(listener)) continue;
      if (once) listeners.delete(listener);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        nextTick(() => {
          throw error;
        });
      }
      if (stopped.delete(event)) break;
    }
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

const reasons = new WeakMap<AbortSignal, unknown>();

function abort(
  signal: AbortSignal,
  reason: unknown = new DOMException("This operation was aborted", "AbortError"),
) {
  if (signal.aborted) return;
  reasons.set(signal, reason);
  signal.dispatchEvent(new Event("abort"));
}

export class AbortSignal extends EventTarget {
  onabort: ((event: Event) => void) | null = null;

  constructor() {
    super();
    this.addEventListener("abort", (event) => this.onabort?.(event));
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = () =>
      abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimer(expire, delay).keepAlive(false);
    return signal;
  }

  static any(sources: Iterable<AbortSignal>): AbortSignal {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason), { signal });
    }
    return signal;
  }

  get aborted(): boolean {
    return reasons.has(this);
  }

  get reason(): unknown {
    return reasons.get(this);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  [custom](): string {
    return `AbortSignal { aborted: ${this.aborted} }`;
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}
