import { writeFile } from 'node:fs/promises';

const now = new Date('2024-06-15T12:00:00Z');
const events = [['Dentist', '2024-06-16T12:00:00Z'], ['Passport', '2024-09-20T00:00:00Z'], ['Call', '2024-06-15T09:00:00Z'], ['Rent', '2024-06-01T12:00:00Z']];
const relative = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const units = { month: 2592e6, week: 6048e5, day: 864e5, hour: 36e5 };
for (const [name, when] of events) {
  const delta = new Date(when) - now;
  const [unit, size] = Object.entries(units).find(([, size]) => Math.abs(delta) >= size);
  console.log(`${name}: ${relative.format(Math.round(delta / size), unit)}`);
}
const stamp = (when) => new Date(when).toISOString().replace(/[-:]|\.\d{3}/g, '');
await writeFile('events.ics', ['BEGIN:VCALENDAR', ...events.flatMap(([name, when]) => ['BEGIN:VEVENT', `SUMMARY:${name}`, `DTSTART:${stamp(when)}`, 'END:VEVENT']), 'END:VCALENDAR'].join('\r\n'));
