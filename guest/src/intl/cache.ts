import type { Locales } from "./locale.ts";
import type { RawOptions } from "./options.ts";

/** One step along a list of arguments. Walking these is several times quicker than building a key. */
interface Step<T> {
  next: Map<unknown, Step<T>>;
  made?: T;
}

const MOST_STEPS = 4096;

/**
 * Keeps what `make` returns for each locale and options. Programs call `toLocaleString`, or even a
 * constructor, once per row, and setting up costs far more than formatting.
 */
export function cached<T>(make: (locales: Locales, options: RawOptions) => T): typeof make {
  const root: Step<T> = { next: new Map() };
  let steps = 0;

  function add(from: Step<T>, key: unknown): Step<T> {
    if (++steps % MOST_STEPS === 0) root.next.clear();
    const step = { next: new Map() };
    from.next.set(key, step);
    return step;
  }

  return (locales, options) => {
    const tags = typeof locales === "object" ? `[${locales}]` : locales;
    let step = root.next.get(tags) ?? add(root, tags);
    if (options !== undefined) {
      for (const name in options) {
        const value = (options as Record<string, unknown>)[name];
        step = step.next.get(name) ?? add(step, name);
        step = step.next.get(value) ?? add(step, value);
      }
    }
    step.made ??= make(locales, options);
    return step.made;
  };
}
