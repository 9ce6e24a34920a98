import { LOCALES, show } from './cases.mjs';

const times = ['2024-01-15T12:00Z', '2024-07-15T12:00Z'].map(Date.parse);
for (const timeZone of Intl.supportedValuesOf('timeZone')) {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeStyle: 'full' });
  show([timeZone], () => times.map(format.format));
}

const zones = ['UTC', 'America/New_York', 'Europe/London', 'Europe/Berlin', 'Asia/Shanghai', 'Asia/Kolkata', 'Australia/Sydney', 'America/Sao_Paulo'];
for (const locale of LOCALES) {
  for (const timeZoneName of ['short', 'long', 'shortOffset', 'longOffset']) {
    for (const timeZone of zones) {
      const format = new Intl.DateTimeFormat(locale, { timeZone, timeZoneName });
      show([locale, timeZone, timeZoneName], () => times.map((time) => format.formatToParts(time).find((part) => part.type === 'timeZoneName').value));
    }
  }
}

// One formatter crosses changes of the clocks in both directions.
const newYork = new Intl.DateTimeFormat('sv-SE', { timeZone: 'America/New_York', dateStyle: 'short', timeStyle: 'long' });
for (const change of ['2024-03-10T07:00Z', '2024-11-03T06:00Z', '1974-01-06T07:00Z', '2080-03-10T07:00Z']) {
  show([change], () => [0, -1, 1, -1000, 0].map((step) => newYork.format(Date.parse(change) + step)));
}
for (const timeZone of ['utc', 'GMT', 'asia/tokyo', 'US/Pacific', 'Etc/GMT-8', 'PRC']) {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeStyle: 'long' });
  show([timeZone], () => [format.resolvedOptions().timeZone, format.format(times[0])]);
}
