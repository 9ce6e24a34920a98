// `Intl`, on CLDR's tables. `docs/intl.md` says what is covered.

import type { Library } from "../host.ts";
import { Collator } from "./collator.ts";
import { DateTimeFormat } from "./date/index.ts";
import { zoneIds } from "./date/zone.ts";
import { ListFormat } from "./list.ts";
import { getCanonicalLocales, unsupported } from "./locale.ts";
import { install, installLocaleMethods } from "./methods.ts";
import { NumberFormat } from "./number/index.ts";
import { PluralRules } from "./plural.ts";
import { RelativeTimeFormat } from "./relative.ts";
import { Segmenter } from "./segmenter.ts";

const classes = {
  Collator,
  DateTimeFormat,
  ListFormat,
  NumberFormat,
  PluralRules,
  RelativeTimeFormat,
  Segmenter,
};
for (const [name, type] of Object.entries(classes)) tag(type.prototype, `Intl.${name}`);

const namespace = install(tag({}, "Intl"), {
  ...classes,
  Collator: callable(Collator),
  DateTimeFormat: callable(DateTimeFormat),
  NumberFormat: callable(NumberFormat),
  DisplayNames: absent("Intl.DisplayNames", "a table of the names that you need"),
  Locale: absent("Intl.Locale", 'a string such as "en-US"'),
  getCanonicalLocales,
  supportedValuesOf(key: string): string[] {
    if (key === "timeZone") return zoneIds();
    throw unsupported(`Intl.supportedValuesOf("${key}")`, '"timeZone", or a list of your own');
  },
});

installLocaleMethods();

export const intl: Library = { globals: { Intl: namespace } };

/** The three oldest classes may be called without `new`. */
function callable<T extends new () => object>(type: T): T {
  return new Proxy(type, { apply: (target, _, args) => Reflect.construct(target, args) });
}

function absent(name: string, alternative: string) {
  return class {
    constructor() {
      throw unsupported(name, alternative);
    }
  };
}

function tag(target: object, value: string): object {
  return Object.defineProperty(target, Symbol.toStringTag, { value, configurable: true });
}
