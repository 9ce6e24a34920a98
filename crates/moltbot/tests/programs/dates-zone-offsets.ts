function offsetMinutes(date: Date, timeZone: string): number {
  const parts = new Intl.DateTimeFormat('en-US', {
    timeZone, hourCycle: 'h23', year: 'numeric', month: '2-digit', day: '2-digit', hour: '2-digit', minute: '2-digit', second: '2-digit',
  }).formatToParts(date);
  const get = (type: Intl.DateTimeFormatPartTypes) => Number(parts.find((part) => part.type === type)!.value);
  return (Date.UTC(get('year'), get('month') - 1, get('day'), get('hour'), get('minute'), get('second')) - date.getTime()) / 60000;
}
for (const iso of ['2024-03-10T06:59:00Z', '2024-03-10T07:00:00Z', '2024-11-03T06:00:00Z']) {
  const date = new Date(iso);
  console.log(iso, offsetMinutes(date, 'America/New_York'), offsetMinutes(date, 'Asia/Kathmandu'));
}
const instant = new Date('2024-07-01T12:00:00Z');
const wall = (timeZone: string) => new Date(instant.toLocaleString('en-US', { timeZone }));
console.log((+wall('Asia/Tokyo') - +wall('UTC')) / 3.6e6);
console.log(new Intl.DateTimeFormat('en', { timeZone: 'America/Chicago', timeZoneName: 'longOffset' }).formatToParts(instant).at(-1));
