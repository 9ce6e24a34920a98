// From the options of `Intl.DateTimeFormat` to a pattern.

import { localeTable, type Names, type Style, sharedTable } from "../cldr.ts";
import { type Locale, unsupported } from "../locale.ts";
import { Options, type RawOptions } from "../options.ts";
import { bestPattern } from "./matcher.ts";
import { combine, type Skeleton, skeletonOf, type Token, tokenize } from "./pattern.ts";

/** Who is asking, which decides the fields shown when the options name none. */
export type Caller = "DateTimeFormat" | "toLocaleString" | "toLocaleDateString" | "toLocaleTimeString";

export type Settings = ReturnType<typeof readSettings>;

/** The run of pattern letters for each value of each option. */
export const COMPONENTS = {
  weekday: { narrow: "EEEEE", short: "E", long: "EEEE" },
  era: { narrow: "GGGGG", short: "G", long: "GGGG" },
  year: { numeric: "y", "2-digit": "yy" },
  month: { numeric: "M", "2-digit": "MM", narrow: "MMMMM", short: "MMM", long: "MMMM" },
  day: { numeric: "d", "2-digit": "dd" },
  dayPeriod: { narrow: "BBBBB", short: "B", long: "BBBB" },
  hour: { numeric: "h", "2-digit": "hh" },
  minute: { numeric: "m", "2-digit": "mm" },
  second: { numeric: "s", "2-digit": "ss" },
  timeZoneName: { short: "z", long: "zzzz", shortOffset: "O", longOffset: "OOOO" },
} satisfies Record<string, Names>;

const HOUR_LETTERS = { h11: "K", h12: "h", h23: "H", h24: "k" };
const STYLES = ["full", "long", "medium", "short"] as const;

export function readSettings(locale: Locale, raw: RawOptions, caller: Caller) {
  const options = new Options("DateTimeFormat", raw);
  const hourCycle = readHourCycle(locale, options);
  const hour = HOUR_LETTERS[hourCycle];
  const asked = readComponents(options);
  const dateStyle = options.choice("dateStyle", STYLES);
  const timeStyle = options.choice("timeStyle", STYLES);

  let tokens: Token[];
  if (dateStyle || timeStyle) {
    const [component] = Object.keys(asked);
    if (component) {
      throw new TypeError(
        `Can't set option ${component} when ${dateStyle ? "dateStyle" : "timeStyle"} is used`,
      );
    }
    if (timeStyle && caller === "toLocaleDateString") throw new TypeError("Invalid option : timeStyle");
    if (dateStyle && caller === "toLocaleTimeString") throw new TypeError("Invalid option : dateStyle");
    tokens = styled(locale.id, dateStyle, timeStyle, hour);
  } else {
    tokens = bestPattern(locale.id, withHour(withDefaults(asked, caller), hour));
  }
  return {
    calendar: options.only("calendar", "gregory", locale.keywords.ca),
    numberingSystem: options.numberingSystem(locale),
    timeZone: options.text("timeZone"),
    hourCycle,
    dateStyle,
    timeStyle,
    tokens: tokens.map((token) =>
      token.field === "hour" ? { ...token, text: hour.repeat(token.text.length) } : token,
    ),
  };
}

function readHourCycle(locale: Locale, options: Options): keyof typeof HOUR_LETTERS {
  const hour12 = options.flag("hour12");
  const asked = options.choice("hourCycle", ["h11", "h12", "h23", "h24"], locale.keywords.hc);
  if (hour12 !== undefined) return !hour12 ? "h23" : locale.language === "ja" ? "h11" : "h12";
  const cycles = sharedTable("hourCycles");
  return asked ?? ((cycles[locale.id] ?? cycles[locale.id.split("-")[1]])._preferred === "h" ? "h12" : "h23");
}

function readComponents(options: Options): Skeleton {
  const zoneName = options.text("timeZoneName");
  if (zoneName?.endsWith("Generic")) throw unsupported(`timeZoneName: "${zoneName}"`, '"short" or "long"');
  const asked: Names = {};
  for (const [name, runs] of Object.entries<Names>(COMPONENTS)) {
    const value = options.choice(name, Object.keys(runs));
    if (value) asked[name] = runs[value];
  }
  const fraction = options.integer("fractionalSecondDigits", 1, 3);
  return fraction ? { ...asked, fractionalSecond: "S".repeat(fraction) } : asked;
}

function withDefaults(asked: Skeleton, caller: Caller): Skeleton {
  const date = { year: "y", month: "M", day: "d" };
  const time = { hour: "h", minute: "m", second: "s" };
  const hasDate = asked.weekday ?? asked.year ?? asked.month ?? asked.day;
  const hasTime = asked.dayPeriod ?? asked.hour ?? asked.minute ?? asked.second ?? asked.fractionalSecond;
  if (caller === "toLocaleDateString") return hasDate ? asked : { ...asked, ...date };
  if (caller === "toLocaleTimeString") return hasTime ? asked : { ...asked, ...time };
  if (hasDate || hasTime) return asked;
  return caller === "toLocaleString" ? { ...asked, ...date, ...time } : { ...asked, ...date };
}

function withHour(skeleton: Skeleton, letter: string): Skeleton {
  return skeleton.hour ? { ...skeleton, hour: letter.repeat(skeleton.hour.length) } : skeleton;
}

function styled(
  locale: string,
  dateStyle: Style | undefined,
  timeStyle: Style | undefined,
  hour: string,
): Token[] {
  const calendar = localeTable(locale, "calendar");
  const date = dateStyle ? tokenize(calendar.dateFormats[dateStyle]) : [];
  if (!timeStyle) return date;
  const time = tokenize(calendar.timeFormats[timeStyle]);
  const tokens = dateStyle
    ? combine(calendar["dateTimeFormats-atTime"].standard[dateStyle], time, date)
    : time;
  // A style's pattern is written for the locale's own clock. Another clock needs another pattern.
  const { dayPeriod: _, ...fields } = skeletonOf(tokens);
  return fields.hour?.[0] === hour ? tokens : bestPattern(locale, withHour(fields, hour));
}
