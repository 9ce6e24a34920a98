import fs from "node:fs";

const counts = new Map<string, number>();
for (const word of fs
  .readFileSync("book.txt", "utf8")
  .toLowerCase()
  .match(/[a-z]+/g) ?? []) {
  counts.set(word, (counts.get(word) ?? 0) + 1);
}
for (const [word, count] of [...counts].sort((a, b) => b[1] - a[1]).slice(0, 10)) console.log(word, count);
