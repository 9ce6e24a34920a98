import type { Names } from "../cldr.ts";
import { type Locales, supportedLocalesOf, unsupported } from "../locale.ts";
import { defined, type RawOptions } from "../options.ts";
import type { Part } from "../parts.ts";
import { dateFormatters } from "./formatter.ts";
import { type Field, isNumeric, type Skeleton, skeletonOf } from "./pattern.ts";
import { COMPONENTS } from "./settings.ts";

const formatter = dateFormatters("DateTimeFormat");

export class DateTimeFormat {
  static supportedLocalesOf = supportedLocalesOf;
  readonly #formatter;

  constructor(locales?: Locales, options?: RawOptions) {
    this.#formatter = formatter(locales, options);
  }

  get format() {
    return this.#formatter.format;
  }

  formatToParts(date?: unknown): Part[] {
    return this.#formatter.parts(date);
  }

  formatRange(): never {
    throw unsupported("DateTimeFormat.formatRange", "format() on each end");
  }

  formatRangeToParts(): never {
    throw unsupported("DateTimeFormat.formatRangeToParts", "formatToParts() on each end");
  }

  resolvedOptions() {
    const { locale, zone, settings } = this.#formatter;
    const { calendar, numberingSystem, hourCycle, dateStyle, timeStyle, tokens } = settings;
    const shown = skeletonOf(tokens);
    return defined({
      locale: locale.name,
      calendar,
      numberingSystem,
      timeZone: zone.id === "Etc/UTC" ? "UTC" : zone.id,
      ...(shown.hour && { hourCycle, hour12: hourCycle === "h11" || hourCycle === "h12" }),
      ...(dateStyle || timeStyle ? { dateStyle, timeStyle } : components(shown)),
    });
  }
}

/** The options that describe the pattern, which may differ from those that were asked for. */
function components(shown: Skeleton) {
  const values = Object.entries<Names>(COMPONENTS).map(([name, runs]) => {
    const run = shown[name as Field];
    if (!run || run[0] === "a") return [name, undefined];
    if (isNumeric(run)) return [name, run.length === 2 ? "2-digit" : "numeric"];
    if (name === "timeZoneName") return [name, Object.keys(runs).find((value) => runs[value] === run)];
    return [name, run.length === 5 ? "narrow" : run.length === 4 ? "long" : "short"];
  });
  const { timeZoneName, ...rest } = Object.fromEntries(values);
  return { ...rest, fractionalSecondDigits: shown.fractionalSecond?.length, timeZoneName };
}
