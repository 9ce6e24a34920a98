const holidays = new Set(['2024-12-25', '2024-12-26', '2025-01-01']);
const key = (date) => `${date.getFullYear()}-${String(date.getMonth() + 1).padStart(2, '0')}-${String(date.getDate()).padStart(2, '0')}`;

function addWorkingDays(start, days) {
  const date = new Date(start);
  while (days > 0) {
    date.setDate(date.getDate() + 1);
    if (date.getDay() % 6 !== 0 && !holidays.has(key(date))) days--;
  }
  return date;
}
const due = addWorkingDays(new Date(2024, 11, 20), 10);
console.log(key(due), '|', due.toDateString(), '|', due.toLocaleDateString(), '|', due.toLocaleString('default', { month: 'long' }));
console.log('February has', new Date(2024, 2, 0).getDate(), 'days');
for (const text of ['2024-03-05', 'March 5, 2024 14:30', '3/5/2024', 'Tue, 05 Mar 2024 10:00:00 +0800', '2024/03/05 08:00', 'soon']) {
  const date = new Date(text);
  console.log(text.padEnd(32), isNaN(date) ? date : date.toUTCString());
}
