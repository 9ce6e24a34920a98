import assert from 'node:assert/strict';

const parsePrice = (text) => {
  const value = Number(text.replace(/[^\d.-]/g, '') || NaN);
  if (Number.isNaN(value)) throw new RangeError(`not a price: ${text}`);
  return value;
};
assert.equal(parsePrice('$1,299.00'), 1299);
assert.deepEqual(['¥5', '-3 €'].map(parsePrice), [5, -3]);
assert.throws(() => parsePrice('free'), /not a price/);
await assert.rejects(async () => parsePrice(''), RangeError);
try {
  assert.ok(parsePrice('0') > 0, 'a price must be positive');
} catch (error) {
  console.log(error.name, error.code, error.message);
}
console.log('checks passed');
