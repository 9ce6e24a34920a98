const fs = require('fs');
const path = require('path');
const crypto = require('crypto');

const samples = { 'docs/a.txt': 'same', 'docs/old/a copy.txt': 'same', 'docs/b.txt': 'other', 'docs/old/deep/c.txt': 'same' };
for (const [file, text] of Object.entries(samples)) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}
const walk = (dir) => fs.readdirSync(dir).flatMap((name) => {
  const full = path.join(dir, name);
  return fs.statSync(full).isDirectory() ? walk(full) : [full];
});
const byHash = {};
for (const file of walk('docs')) (byHash[crypto.createHash('sha256').update(fs.readFileSync(file)).digest('hex')] ??= []).push(file);
console.log(byHash);
for (const [, ...copies] of Object.values(byHash)) copies.forEach((file) => fs.unlinkSync(file));
console.log(walk('docs'), crypto.createHash('md5').update('same', 'utf8').digest('base64'));
