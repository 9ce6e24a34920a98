import { type Names, sharedTable } from "./cldr.ts";

export type Locales = string | readonly string[] | undefined;

export interface Tag {
  /** The tag in its usual letter case, without extensions. */
  name: string;
  language: string;
  script?: string;
  region?: string;
  /** The keywords after `-u-`, such as `hc` in `en-u-hc-h23`. */
  keywords: Names;
}

export interface Locale extends Tag {
  /** The locale whose tables are used: `de-DE` for `de`. */
  id: string;
}

const DEFAULT = "en-US";
const TAG = /^([a-z]{2,3}|[a-z]{5,8})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?(?:-u((?:-[a-z\d]{2,8})+))?$/;

/** The first of the locales that has tables. Falling back to English would be silently wrong, so none is an error. */
export function resolveLocale(locales: Locales): Locale {
  const tags = requested(locales);
  for (const tag of tags) {
    const id = tablesFor(tag);
    if (id) return { ...tag, id };
  }
  const all = sharedTable("locales");
  const related = all.filter((id) => id.startsWith(`${tags[0].language}-`));
  throw unsupported(`The locale "${tags[0].name}"`, `one of ${(related.length ? related : all).join(", ")}`);
}

/** The first of the locales, for the services that know every language. */
export function firstLocale(locales: Locales): Tag {
  return requested(locales)[0];
}

export function supportedLocalesOf(locales: Locales): string[] {
  return getCanonicalLocales(locales).filter((name) => tablesFor(parse(name)));
}

export function getCanonicalLocales(locales: Locales): string[] {
  const names = list(locales).map((text) => {
    const extension = /-u-.*/.exec(text.toLowerCase())?.[0] ?? "";
    return parse(text).name + extension;
  });
  return [...new Set(names)];
}

export function unsupported(what: string, alternative: string): RangeError {
  return new RangeError(`${what} is not available here. Use ${alternative}.`);
}

function requested(locales: Locales): Tag[] {
  // "default" is no language, but it is a common way to ask for the default one.
  const names = list(locales).filter((name) => name !== "default");
  return (names.length ? names : [DEFAULT]).map(parse);
}

function list(locales: Locales): string[] {
  if (locales === undefined) return [];
  return typeof locales === "string" ? [locales] : Array.from(locales, String);
}

function parse(text: string): Tag {
  const match = TAG.exec(text.toLowerCase());
  if (!match)
    throw new RangeError(`Incorrect locale information provided: "${text}". Use a tag like "en-US".`);
  const language = match[1];
  const script = match[2]?.replace(/^./, (first) => first.toUpperCase());
  const region = match[3]?.toUpperCase();
  const keywords: Names = {};
  for (const [, key, value] of (match[4] ?? "").matchAll(/-(\w\w)\b((?:-\w{3,})*)/g)) {
    keywords[key] = value.slice(1) || "true";
  }
  return { name: [language, script, region].filter(Boolean).join("-"), language, script, region, keywords };
}

function tablesFor({ language, script, region }: Tag): string | undefined {
  const place = region ?? (script === "Hant" ? "TW" : "");
  const id = sharedTable("locales").find((id) => id.startsWith(`${language}-${place}`));
  const scriptOfTables = language !== "zh" ? undefined : /TW|HK/.test(place) ? "Hant" : "Hans";
  return script === undefined || script === scriptOfTables ? id : undefined;
}
