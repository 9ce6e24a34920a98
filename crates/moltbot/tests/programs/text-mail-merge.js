const fs = require('fs');

const guests = [{ name: 'Zoë', items: ['salad'], seat: 1 }, { name: 'Ömer', items: ['bread', 'wine'], seat: 22 }, { name: 'adam', items: ['plates', 'cups', 'ice'], seat: 13 }];
const list = new Intl.ListFormat('en', { style: 'long', type: 'conjunction' });
const ordinals = new Intl.PluralRules('en-US', { type: 'ordinal' });
const ordinal = (n) => n + { one: 'st', two: 'nd', few: 'rd', other: 'th' }[ordinals.select(n)];
const template = 'Dear {{name}}, please bring {{items}}. Yours is the {{seat}} seat.';

fs.mkdirSync('letters');
guests.sort((a, b) => new Intl.Collator('en').compare(a.name, b.name));
for (const guest of guests) {
  const values = { ...guest, items: list.format(guest.items), seat: ordinal(guest.seat) };
  const letter = template.replace(/{{(\w+)}}/g, (_, key) => values[key]);
  fs.writeFileSync(`letters/${guest.name.toLocaleLowerCase()}.txt`, letter);
  console.log(letter);
}
