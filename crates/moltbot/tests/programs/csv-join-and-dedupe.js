const { readFileSync, writeFileSync } = require('node:fs');
const { EOL } = require('node:os');

writeFileSync('customers.csv', 'id;email\n1;Ann@Example.com\n2;bo@example.com\n3; ann@example.com \n');
writeFileSync('orders.csv', 'customer;total\n1;12,50\n3;7,25\n2;100,00\n9;1,00\n');
const load = (file) => readFileSync(file).toString().trim().split('\n').slice(1).map((line) => line.split(';'));

const emails = new Map(load('customers.csv').map(([id, email]) => [id, email.trim().toLowerCase()]));
const spent = new Map();
const orphans = new Set();
for (const [id, total] of load('orders.csv')) {
  const email = emails.get(id);
  if (!email) orphans.add(id);
  else spent.set(email, (spent.get(email) ?? 0) + Number(total.replace(',', '.')));
}
console.log(spent, orphans);
writeFileSync('spent.csv', [...spent].map(([email, sum]) => `${email};${sum.toLocaleString('de-DE', { minimumFractionDigits: 2 })}`).join(EOL));
