const fs = require('fs');

fs.mkdirSync('site/css', { recursive: true });
fs.mkdirSync('site/node_modules/x', { recursive: true });
fs.writeFileSync('site/index.html', '<h1>Hi</h1>');
fs.writeFileSync('site/css/main.css', 'h1{}');
fs.writeFileSync('site/node_modules/x/index.js', '');

for (const day of ['01', '02', '03', '04']) {
  fs.cpSync('site', `backups/2024-03-${day}`, { recursive: true, filter: (source) => !source.includes('node_modules') });
}
for (const old of fs.readdirSync('backups').sort().slice(0, -2)) {
  fs.rmSync(`backups/${old}`, { recursive: true, force: true });
  console.log('removed', old);
}
fs.rmSync('never-existed', { force: true });
console.log(fs.readdirSync('backups', { recursive: true }).sort());
