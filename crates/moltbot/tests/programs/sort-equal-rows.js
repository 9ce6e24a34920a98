let seed = 7;
const next = () => (seed = (seed * 48271) % 2147483647);
const comparators = [
  (a, b) => (a.day < b.day ? -1 : 1),
  (a, b) => (a.day > b.day ? 1 : -1),
  (a, b) => b.day - a.day,
  (a, b) => a.day > b.day,
];
for (const length of [0, 1, 5, 8, 33, 700]) {
  const rows = Array.from({ length }, (_, id) => ({ id, day: next() % 4 }));
  for (const compare of comparators) console.log(rows.toSorted(compare).map((row) => row.id).join());
}
console.log([3, undefined, , 1, 2].sort((a, b) => a - b));

const kept = [9, 8, 7, 6, 5, 4, 3, 2, 1];
let asked = 0;
try {
  kept.sort((a, b) => {
    if (++asked > 6) throw new Error("stop");
    return a - b;
  });
} catch {
  console.log(kept.join(), Object.keys(Array.prototype));
}
