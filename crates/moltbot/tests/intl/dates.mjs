import { combinations, LOCALES, show } from './cases.mjs';

const dates = ['2024-03-05T07:08:09.045Z', '1999-11-28T21:40:00Z'].map((text) => new Date(text));
const styles = [undefined, 'full', 'long', 'medium', 'short'];
const n = 'numeric';
const two = '2-digit';
const cases = [
  ...combinations({ dateStyle: styles, timeStyle: styles }),
  ...combinations({ dateStyle: [undefined, 'medium'], timeStyle: ['short', 'medium'], hourCycle: ['h12', 'h23'] }),
  ...combinations({ weekday: [undefined, 'short', 'long'], year: [undefined, n], month: [n, two, 'short', 'long'], day: [undefined, n, two] })
    .filter((options) => options.day || !options.weekday),
  ...combinations({ weekday: ['narrow', 'short', 'long'] }),
  ...combinations({ hour: [n, two], minute: [undefined, two], hourCycle: [undefined, 'h12', 'h23'] }),
  ...combinations({ month: [two, 'short', 'long'], day: [n], year: [undefined, n], hour: [n, two], minute: [two], timeZoneName: [undefined, 'short'] }),
  ...combinations({ hour12: [true, false], hour: [undefined, two], minute: [two], second: [two] }),
  { year: n }, { day: n }, { month: 'narrow' }, { year: two, month: two, day: two }, { year: n, era: 'short' },
  { weekday: 'long', hour: n, minute: n }, { timeZoneName: 'long' }, { hour: n, dayPeriod: 'short', hourCycle: 'h12' },
  { weekday: 'long', year: n, month: 'long', day: n, hour: two, minute: two },
  { year: n, month: two, day: two, hour: two, minute: two, second: two, hour12: false },
  { hour: two, minute: two, second: two, fractionalSecondDigits: 3 },
];

// Two of CLDR's patterns fit these equally well. ICU takes the one defined nearest the locale, which the JSON does not tell.
const isTie = (locale, { weekday, year, month, day }) =>
  month === 'long' && !year && (locale === 'en-AU' ? weekday === 'short' : locale === 'es-MX' && !weekday && day === two);

for (const locale of LOCALES) {
  for (const options of cases.filter((options) => !isTie(locale, options))) {
    show([locale, options], () => dates.map(new Intl.DateTimeFormat(locale, { timeZone: 'UTC', ...options }).format));
  }
  for (const method of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']) {
    for (const options of [undefined, { hour12: false }, { hour12: true }, { timeZoneName: 'short' }]) {
      show([locale, method, options], () => dates.map((date) => date[method](locale, options)));
    }
  }
  const full = new Intl.DateTimeFormat(locale, { dateStyle: 'long', timeStyle: 'long' });
  show([locale, 'parts'], () => full.formatToParts(dates[0]));
  show([locale, 'resolved'], () => new Intl.DateTimeFormat(locale, { month: 'short', hour: n }).resolvedOptions());
}

for (const locale of [undefined, 'default', [], 'EN-gb', 'zh', 'zh-Hans-CN', 'zh-Hant', 'de-DE-u-hc-h12', ['xx', 'fr'], 'en_US', '']) {
  show([locale], () => dates[1].toLocaleString(locale));
}
for (const options of [{ month: 'full' }, { dateStyle: 'short', hour: n }, { timeStyle: 'short' }, { timeZone: 'Beijing' }]) {
  show([options], () => dates[0].toLocaleDateString('en', options));
}
for (const time of [NaN, -1, 0, -1e14, -12e12, 4e12]) {
  show([time], () => new Date(time).toLocaleString('en', { era: 'short' }));
  show([time], () => Intl.DateTimeFormat().format(time));
}
