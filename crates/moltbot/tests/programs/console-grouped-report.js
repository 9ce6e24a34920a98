const stock = { Fruit: { apples: 12, pears: 0 }, Dairy: { milk: 3 } };
console.info('='.repeat(20));
for (const [aisle, items] of Object.entries(stock)) {
  console.group(aisle);
  for (const [name, left] of Object.entries(items)) {
    console.log(left ? '✅' : '❌', name, { left });
    console.count(left ? 'stocked' : 'sold out');
  }
  console.log('first line\nsecond line');
  console.groupEnd();
}
console.warn('pears are sold out');
console.table([['a', 1], ['b', 2]]);
console.table(['x', 'y']);
console.table(new Map([['apples', 12]]));
console.log();
console.debug(null, undefined, true, [undefined]);
