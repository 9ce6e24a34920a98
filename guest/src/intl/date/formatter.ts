import { program } from "../../host.ts";
import { cached } from "../cache.ts";
import { type Locale, resolveLocale } from "../locale.ts";
import type { Part } from "../parts.ts";
import { writerFor } from "./fields.ts";
import { type Caller, readSettings, type Settings } from "./settings.ts";
import { Zone } from "./zone.ts";

export function dateFormatters(caller: Caller) {
  return cached((locales, options) => {
    const locale = resolveLocale(locales);
    return new Formatter(locale, readSettings(locale, options, caller));
  });
}

class Formatter {
  readonly zone;
  readonly #writers;

  constructor(
    readonly locale: Locale,
    readonly settings: Settings,
  ) {
    const { tokens, timeZone } = settings;
    this.zone = new Zone(timeZone ?? program().timeZone);
    this.#writers = tokens.map((token) => writerFor(token, tokens, locale, this.zone));
  }

  /** Like Node, this puts a plain space before "PM", where CLDR and `parts` have a narrow one. */
  readonly format = (date?: unknown): string => this.#write(date).join("").replaceAll("\u202f", " ");

  parts(date?: unknown): Part[] {
    const parts: Part[] = [];
    for (const [i, value] of this.#write(date).entries()) {
      const type = this.settings.tokens[i].field ?? "literal";
      const last = parts.at(-1);
      if (type === "literal" && last?.type === type) last.value += value;
      else parts.push({ type, value });
    }
    return parts;
  }

  #write(date: unknown): string[] {
    const time = date === undefined ? Date.now() : new Date(Number(date)).getTime();
    const wall = new Date(Number.isNaN(time) ? time : time + this.zone.periodAt(time).offset * 1000);
    if (Number.isNaN(wall.getTime())) throw new RangeError("Invalid time value");
    return this.#writers.map((write) => write(wall, time));
  }
}
