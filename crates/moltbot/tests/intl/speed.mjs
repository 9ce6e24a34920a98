// A benchmark, not a test: `moltbot run crates/moltbot/tests/intl/speed.mjs`.
const rows = Array.from({ length: 10_000 }, (_, i) => (i * 7919) % 10_007);
const names = rows.map((n) => `${String.fromCharCode(0x4e00 + n)} report ${n}`);
const dollars = { style: 'currency', currency: 'USD' };

for (const [what, job] of Object.entries({
  'first number': () => (1).toLocaleString('en-US', dollars),
  'first date': () => new Date(0).toLocaleString('en-US', { timeZone: 'America/New_York' }),
  'NumberFormat.format': () => rows.map((n) => n * 12.345).map(new Intl.NumberFormat('en-US', dollars).format),
  'Number.toLocaleString': () => rows.map((n) => (n * 12.345).toLocaleString('en-US', dollars)),
  'Date.toLocaleString': () => rows.map((n) => new Date(1.7e12 + n * 36e5).toLocaleString('en-US', { timeZone: 'America/New_York' })),
  'sort by Collator.compare': () => names.toSorted(new Intl.Collator('zh').compare),
  'sort by localeCompare': () => names.toSorted((a, b) => a.localeCompare(b)),
  'sort by localeCompare with options': () => names.toSorted((a, b) => a.localeCompare(b, 'zh', { numeric: true })),
})) {
  const start = Date.now();
  job();
  console.log(`${what}: ${Date.now() - start} ms`);
}
