// The engine's own `toLocaleString` and its kin ignore their arguments, so they are replaced.

import { collation } from "./collator.ts";
import { dateFormatters } from "./date/formatter.ts";
import type { Caller } from "./date/settings.ts";
import { firstLocale, type Locales } from "./locale.ts";
import { numberFormatter } from "./number/formatter.ts";
import type { RawOptions } from "./options.ts";

export function installLocaleMethods(): void {
  for (const type of [Number, BigInt]) {
    install(type.prototype, {
      toLocaleString(this: number | bigint, locales?: Locales, options?: RawOptions) {
        return numberFormatter(locales, options).format(this.valueOf());
      },
    });
  }

  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"] satisfies Caller[]) {
    const formatter = dateFormatters(name);
    install(Date.prototype, {
      [name](this: Date, locales?: Locales, options?: RawOptions) {
        const time = this.getTime();
        return Number.isNaN(time) ? "Invalid Date" : formatter(locales, options).format(time);
      },
    });
  }

  for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
    install(prototype, {
      toLocaleString(this: ArrayLike<number | undefined>, locales?: Locales, options?: RawOptions) {
        return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
      },
    });
  }

  install(String.prototype, {
    localeCompare(this: string, other: unknown, locales?: Locales, options?: RawOptions) {
      return collation(locales, options).compare(this, other);
    },
    toLocaleUpperCase(this: string, locales?: Locales) {
      return (hasDottedI(locales) ? this.replaceAll("i", "İ") : this).toUpperCase();
    },
    toLocaleLowerCase(this: string, locales?: Locales) {
      return (
        hasDottedI(locales) ? this.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı") : this
      ).toLowerCase();
    },
  });
}

function hasDottedI(locales: Locales): boolean {
  return locales !== undefined && ["tr", "az"].includes(firstLocale(locales).language);
}

/** Adds properties that, like the built-in ones, do not show in `for…in`. */
export function install<T extends object>(target: T, properties: object): T {
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
  return target;
}
