const principal = 350_000, rate = 0.0625 / 12, months = 360;
const payment = (principal * rate) / (1 - Math.pow(1 + rate, -months));
const usd = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 0 });
const percent = new Intl.NumberFormat('en-US', { style: 'percent', minimumFractionDigits: 1, signDisplay: 'exceptZero' });

let balance = principal;
const years = [];
for (let month = 1; month <= months; month++) {
  balance -= payment - balance * rate;
  if (month % 72 === 0) years.push({ year: month / 12, balance: usd.format(Math.max(balance, 0)), change: percent.format(balance / principal - 1) });
}
console.log(`Monthly payment: ${payment.toFixed(2)}`);
console.table(years);
console.log('Paid in all:', Intl.NumberFormat('en', { notation: 'compact' }).format(payment * months), (payment * months).toPrecision(3));
