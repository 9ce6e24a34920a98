const fs = require('fs');
const path = require('path');

fs.mkdirSync('inbox');
for (const [name, date] of [['a.txt', '2022-03-04'], ['b.txt', '2024-05-30'], ['c.txt', '2023-12-31']]) {
  const file = path.join('inbox', name);
  fs.writeFileSync(file, name);
  fs.utimesSync(file, new Date(date), new Date(date));
}
const now = Date.parse('2024-06-01T00:00:00Z');
for (const name of fs.readdirSync('inbox')) {
  const { mtime, mtimeMs } = fs.statSync(path.join('inbox', name));
  const days = Math.floor((now - mtimeMs) / 86_400_000);
  console.log(name, mtime, `${days} days old`);
  if (days > 30) {
    const folder = path.join('archive', mtime.toISOString().slice(0, 7));
    fs.mkdirSync(folder, { recursive: true });
    fs.renameSync(path.join('inbox', name), path.join(folder, name));
  }
}
