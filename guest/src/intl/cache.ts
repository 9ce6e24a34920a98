import type { Locales } from "./locale.ts";
import type { RawOptions } from "./options.ts";

const MOST_KEPT = 256;

/**
 * Keeps what `make` returns for each locale and options. Programs call `toLocaleString`, or even a
 * constructor, once per row, and setting up costs far more than formatting.
 */
export function cached<T>(make: (locales: Locales, options: RawOptions) => T): typeof make {
  const kept = new Map<string, T>();
  return (locales, options) => {
    let key = tagged(locales);
    for (const name in options) key += `\0${name}\0${tagged((options as Record<string, unknown>)[name])}`;
    let made = kept.get(key);
    if (made === undefined) {
      if (kept.size === MOST_KEPT) kept.clear();
      made = make(locales, options);
      kept.set(key, made);
    }
    return made;
  };
}

/** Tells `false` from `"false"`, which is true. */
function tagged(value: unknown): string {
  return typeof value === "string" ? `"${value}` : String(value);
}
