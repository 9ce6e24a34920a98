import { combinations, LOCALES, show } from './cases.mjs';

const values = [0, 1, -1.005, 0.256, 2, 1000, -1234.5, 15_250, 999_999, 1_234_567.891, 2e9];
const cases = [
  {}, { style: 'percent' }, { style: 'percent', signDisplay: 'exceptZero', maximumFractionDigits: 1 },
  { notation: 'scientific' }, { useGrouping: true }, { notation: 'compact', maximumFractionDigits: 2 },
  ...combinations({ notation: ['compact'], compactDisplay: ['short', 'long'] }),
  ...combinations({ style: ['currency'], currency: ['USD', 'EUR', 'GBP', 'CNY', 'JPY', 'INR', 'CHF', 'KWD', 'TRY', 'XYZ'] }),
  ...combinations({ style: ['currency'], currency: ['USD'], currencyDisplay: ['code', 'name', 'narrowSymbol'] }),
  ...[{ currencySign: 'accounting' }, { signDisplay: 'always' }, { notation: 'compact' }].map((rest) => ({ style: 'currency', currency: 'EUR', ...rest })),
  ...combinations({ style: ['unit'], unit: ['kilogram', 'celsius', 'percent', 'day', 'kilometer-per-hour', 'megabyte-per-second', 'gram-per-acre'], unitDisplay: ['short', 'long', 'narrow'] }),
];
for (const locale of LOCALES) {
  for (const options of cases) show([locale, options], () => values.map(new Intl.NumberFormat(locale, options).format));
  for (const options of [{ style: 'currency', currency: 'USD' }, { style: 'unit', unit: 'liter' }, { notation: 'compact' }]) {
    show([locale, options, 'parts'], () => new Intl.NumberFormat(locale, options).formatToParts(-12345.678));
  }
}

// Rounding is the same in every locale, and is tried on seeded random numbers as well as on the edges.
let seed = 1;
const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
const awkward = [-0, 0.5, 1.5, 2.5, -2.5, 0.05, 0.0004, -0.0004, 9.995, 99.5, 999.5, 1e21, 1.5e-9, NaN, Infinity, -Infinity, 2n ** 70n, '12345678901234567890.5', '', null];
const numbers = [...awkward, ...Array.from({ length: 40 }, () => Math.round((random() - 0.5) * 1e4) * 5 / 10 ** Math.floor(random() * 8))];
for (const options of [
  ...combinations({ maximumFractionDigits: [0, 2], roundingMode: ['ceil', 'floor', 'expand', 'trunc', 'halfCeil', 'halfFloor', 'halfExpand', 'halfTrunc', 'halfEven'] }),
  ...combinations({ minimumSignificantDigits: [undefined, 3], maximumSignificantDigits: [undefined, 1, 4] }),
  ...combinations({ signDisplay: ['always', 'never', 'exceptZero', 'negative'] }),
  ...combinations({ notation: ['compact', 'scientific', 'engineering'] }),
  ...combinations({ maximumFractionDigits: [1], maximumSignificantDigits: [2], roundingPriority: ['morePrecision', 'lessPrecision'] }),
  { minimumIntegerDigits: 5 }, { useGrouping: false }, { minimumFractionDigits: 5 }, { minimumFractionDigits: 2, trailingZeroDisplay: 'stripIfInteger' },
  { style: 'currency', currency: 'usd', maximumFractionDigits: 0 }, { style: 'currency' }, { style: 'currency', currency: '$' },
  { style: 'money' }, { style: 'unit', unit: 'parsec' }, { minimumFractionDigits: 3, maximumFractionDigits: 1 },
]) {
  show([options], () => numbers.map(Intl.NumberFormat('en', options).format));
}
for (const options of [{}, { style: 'currency', currency: 'JPY' }, { style: 'unit', unit: 'mile' }]) {
  show([options, 'resolved'], () => new Intl.NumberFormat('de', options).resolvedOptions());
}
show(['methods'], () => [(1234.5).toLocaleString(), 1234n.toLocaleString('de'), [1000, null, new Date(0)].toLocaleString('en-GB')]);
