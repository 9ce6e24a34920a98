import { readFileSync, writeFileSync } from 'fs';

const enum Change { Same = ' ', Added = '+', Removed = '-' }

function diff<T>(a: readonly T[], b: readonly T[]): Array<[Change, T]> {
  const table = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--) table[i][j] = a[i] === b[j] ? table[i + 1][j + 1] + 1 : Math.max(table[i + 1][j], table[i][j + 1]);
  console.log(table[0]);
  const out: Array<[Change, T]> = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) out.push([Change.Same, a[i++]]), j++;
    else if (j < b.length && (i === a.length || table[i][j + 1] >= table[i + 1][j])) out.push([Change.Added, b[j++]]);
    else out.push([Change.Removed, a[i++]]);
  }
  return out;
}
writeFileSync('old.txt', 'milk\neggs\nbread\ntea');
writeFileSync('new.txt', 'milk\nbread\njam\ntea');
const [before, after] = ['old.txt', 'new.txt'].map((file) => readFileSync(file, 'utf8').split('\n'));
for (const [change, line] of diff(before, after)) process.stdout.write(`${change} ${line}\n`);
