// CLDR's tables, in CLDR's own JSON shapes. They stay in the worker's binary until a program needs one, so a
// program that formats nothing pays nothing. `crates/sandbox/build/cldr.rs` selects them.

import { decodeUtf8, native } from "../host.ts";

export type Names = Record<string, string>;
export type Style = "full" | "long" | "medium" | "short";
type NamesByContext = Record<"format" | "stand-alone", Record<string, Names>>;

export interface Calendar {
  months: NamesByContext;
  days: NamesByContext;
  dayPeriods: NamesByContext;
  eras: Record<string, Names>;
  dateFormats: Record<Style, string>;
  timeFormats: Record<Style, string>;
  dateTimeFormats: { availableFormats: Names; appendItems: Names };
  "dateTimeFormats-atTime": { standard: Record<Style, string> };
}

export type ZoneNames = Partial<Record<"long" | "short", Names>>;

/** Zone ids are split at their slashes. */
export interface ZoneTree<Leaf> {
  [part: string]: ZoneTree<Leaf> | Leaf;
}

export type MetazoneUse = { usesMetazone: { _mzone: string; _from?: string; _to?: string } };

export type Field = Record<`relative-type-${string}` | "displayName", string> &
  Record<`relativeTime-type-${string}`, Names>;

interface LocaleTables {
  calendar: Calendar;
  zoneNames: {
    hourFormat: string;
    gmtFormat: string;
    zone: ZoneTree<ZoneNames>;
    metazone: Record<string, ZoneNames | undefined>;
  };
  fields: Record<string, Field>;
  numbers: {
    minimumGroupingDigits: string;
    "symbols-numberSystem-latn": Names;
    "decimalFormats-numberSystem-latn": { standard: string } & Record<
      "long" | "short",
      { decimalFormat: Names }
    >;
    "percentFormats-numberSystem-latn": { standard: string };
    "currencyFormats-numberSystem-latn": Names & { short: { standard: Names } };
  };
  currencies: Record<string, Names | undefined>;
  units: Record<string, Record<string, Names | undefined>>;
  lists: Record<string, Names>;
}

interface SharedTables {
  /** Each is a language and a region, with the language's usual region first. */
  locales: string[];
  currencyDigits: Record<string, { _digits: string }>;
  dayPeriods: Record<string, Record<string, { _at?: string; _from?: string; _before?: string }>>;
  hourCycles: Record<string, { _preferred: string }>;
  metazones: ZoneTree<MetazoneUse[]>;
  zoneAliases: Record<string, { _alias?: string }>;
}

const loaded = new Map<string, unknown>();

export function localeTable<Name extends keyof LocaleTables>(locale: string, name: Name): LocaleTables[Name] {
  return load(`${locale}/${name}`) as LocaleTables[Name];
}

export function sharedTable<Name extends keyof SharedTables>(name: Name): SharedTables[Name] {
  return load(name) as SharedTables[Name];
}

function load(name: string): unknown {
  if (!loaded.has(name)) loaded.set(name, JSON.parse(decodeUtf8(native("intl.table", { name }).body)));
  return loaded.get(name);
}
