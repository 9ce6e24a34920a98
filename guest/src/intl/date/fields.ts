// How each field of a pattern is written.

import { localeTable, type Names, sharedTable } from "../cldr.ts";
import type { Locale } from "../locale.ts";
import type { Token } from "./pattern.ts";
import type { Zone } from "./zone.ts";

/** `wall` is a date whose UTC fields are what the zone's clocks show at `time`. */
export type Writer = (wall: Date, time: number) => string;

const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

export function writerFor({ field, text }: Token, pattern: Token[], locale: Locale, zone: Zone): Writer {
  const { eras, months, days, dayPeriods } = localeTable(locale.id, "calendar");
  const size = text.length;
  const width = size === 5 ? "narrow" : size === 4 ? "wide" : "abbreviated";
  const context = /^[Lc]/.test(text) ? "stand-alone" : "format";
  const padded = (value: number) => String(value).padStart(size, "0");

  switch (field) {
    case undefined:
      return () => text;
    case "era": {
      const names = eras[{ narrow: "eraNarrow", wide: "eraNames", abbreviated: "eraAbbr" }[width]];
      return (wall) => names[wall.getUTCFullYear() > 0 ? 1 : 0];
    }
    case "year":
      return (wall) => {
        const year = wall.getUTCFullYear();
        const ofEra = year > 0 ? year : 1 - year;
        return padded(size === 2 ? ofEra % 100 : ofEra);
      };
    case "month":
      if (size <= 2) return (wall) => padded(wall.getUTCMonth() + 1);
      return (wall) => months[context][width][wall.getUTCMonth() + 1];
    case "weekday":
      return (wall) => days[context][width][WEEKDAYS[wall.getUTCDay()]];
    case "day":
      return (wall) => padded(wall.getUTCDate());
    case "dayPeriod":
      if (text[0] === "B") return periodOfDay(locale, dayPeriods.format[width], pattern);
      return (wall) => dayPeriods.format[width][wall.getUTCHours() < 12 ? "am" : "pm"];
    case "hour": {
      const cycle = /[hK]/.test(text) ? 12 : 24;
      const zero = /[hk]/.test(text) ? cycle : 0;
      return (wall) => padded(wall.getUTCHours() % cycle || zero);
    }
    case "minute":
      return (wall) => padded(wall.getUTCMinutes());
    case "second":
      return (wall) => padded(wall.getUTCSeconds());
    case "fractionalSecond":
      return (wall) => padded(Math.floor(wall.getUTCMilliseconds() / 10 ** (3 - size)));
    case "timeZoneName":
      return (_, time) => zone.label(locale.id, text, time);
  }
}

/** "in the morning", "noon", "凌晨". */
function periodOfDay(locale: Locale, names: Names, pattern: Token[]): Writer {
  const rules = sharedTable("dayPeriods")[locale.language];
  const [showsMinute, showsSecond] = ["minute", "second"].map((field) =>
    pattern.some((t) => t.field === field),
  );
  return (wall) => {
    const hour = wall.getUTCHours();
    const onTheHour = !(showsMinute && wall.getUTCMinutes()) && !(showsSecond && wall.getUTCSeconds());
    if (hour === 12 && onTheHour && rules.noon && names.noon) return names.noon;
    const period = Object.keys(rules).find((name) => {
      const from = Number.parseInt(rules[name]._from ?? "", 10);
      const before = Number.parseInt(rules[name]._before ?? "", 10);
      return from < before ? hour >= from && hour < before : hour >= from || hour < before;
    });
    return names[period ?? ""] ?? names[hour < 12 ? "am" : "pm"];
  };
}
