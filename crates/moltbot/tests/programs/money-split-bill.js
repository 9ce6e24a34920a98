const paid = { Ana: 12050n, Ben: 3000n, Chen: 0n };
const total = Object.values(paid).reduce((a, b) => a + b);
const people = BigInt(Object.keys(paid).length);
const balances = Object.entries(paid).map(([name, cents], i) => [name, cents - total / people - (BigInt(i) < total % people ? 1n : 0n)]);
console.log(total, balances);
console.log(JSON.stringify(Object.fromEntries(balances), (_, value) => (typeof value === 'bigint' ? Number(value) / 100 : value)));
console.log(0.1 + 0.2, (1.005).toFixed(2), Math.round(-0.4), 1e21, 1e-7, (2n ** 64n).toLocaleString('en-US'), parseFloat('$5'), Number('1,200'));
console.log((-1234.5).toLocaleString('en-US', { style: 'currency', currency: 'USD', currencySign: 'accounting' }));
