const fs = require('fs');

const regions = ['North', 'South', 'East', 'West'];
const rows = ['date,region,units,price'];
for (let i = 0; i < 2000; i++) {
  rows.push(`2024-${String((i % 12) + 1).padStart(2, '0')}-15,${regions[(i * 7) % 4]},${(i % 9) + 1},${(4.99 + (i % 13)).toFixed(2)}`);
}
fs.writeFileSync('sales.csv', rows.join('\n') + '\n');

const [header, ...lines] = fs.readFileSync('sales.csv', 'utf8').trim().split('\n');
const columns = header.split(',');
const totals = {};
for (const line of lines) {
  const row = Object.fromEntries(line.split(',').map((value, i) => [columns[i], value]));
  totals[row.region] = (totals[row.region] || 0) + Number(row.units) * parseFloat(row.price);
}
const report = Object.entries(totals)
  .sort((a, b) => b[1] - a[1])
  .map(([region, total]) => `${region.padEnd(8)}$${total.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2 })}`);
fs.writeFileSync('report.txt', report.join('\n'));
console.log(`Read ${lines.length.toLocaleString()} rows`);
console.log(report.join('\n'));
console.log(totals);
