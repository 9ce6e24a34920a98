const meeting = new Date('2024-03-28T15:00:00Z');
for (const timeZone of ['America/Los_Angeles', 'America/New_York', 'Europe/London', 'Europe/Berlin', 'Asia/Kolkata', 'Asia/Tokyo', 'Australia/Sydney']) {
  console.log(timeZone.padEnd(22), meeting.toLocaleString('en-US', { timeZone, weekday: 'short', month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit', timeZoneName: 'short' }));
}
console.log(new Intl.DateTimeFormat('en-GB', { dateStyle: 'full', timeStyle: 'short', timeZone: 'Europe/London' }).format(meeting));
console.log(meeting.toLocaleDateString('en-CA', { timeZone: 'Pacific/Auckland' }), meeting.toLocaleString('sv-SE', { timeZone: 'Asia/Shanghai' }));
console.log(meeting.toLocaleTimeString('de-DE', { timeZone: 'Europe/Berlin', hour: '2-digit', minute: '2-digit' }));
try {
  meeting.toLocaleString('en-US', { timeZone: 'Mars/Olympus' });
} catch (error) {
  console.log(error.name);
}
