const fs = require('fs');
const path = require('path');

fs.mkdirSync('Downloads');
for (const name of ['cat.JPG', 'tax 2023.pdf', 'song.mp3', 'notes.txt', 'archive.tar.gz', '.hidden', 'README', '发票.pdf']) {
  fs.writeFileSync(path.join('Downloads', name), name);
}
const folders = { '.jpg': 'Images', '.pdf': 'Documents', '.txt': 'Documents', '.mp3': 'Music' };
for (const entry of fs.readdirSync('Downloads', { withFileTypes: true })) {
  if (!entry.isFile() || entry.name.startsWith('.')) continue;
  const target = path.join('Downloads', folders[path.extname(entry.name).toLowerCase()] ?? 'Other');
  if (!fs.existsSync(target)) fs.mkdirSync(target, { recursive: true });
  fs.renameSync(path.join('Downloads', entry.name), path.join(target, entry.name));
  console.log(`${entry.name} -> ${target}`);
}
console.log(fs.readdirSync('Downloads', { recursive: true }).sort());
