const fs = require('fs');

fs.mkdirSync('box');
fs.writeFileSync('box/item.txt', 'x');
const attempts = {
  'read a missing file': () => fs.readFileSync('missing.txt'),
  'list a missing folder': () => fs.readdirSync('nowhere'),
  'make a folder twice': () => fs.mkdirSync('box'),
  'read a folder': () => fs.readFileSync('box'),
  'list a file': () => fs.readdirSync('box/item.txt'),
  'remove a full folder': () => fs.rmdirSync('box'),
  'write without a folder': () => fs.writeFileSync('a/b.txt', ''),
  'create exclusively': () => fs.writeFileSync('box/item.txt', '', { flag: 'wx' }),
  'rename a missing file': () => fs.renameSync('ghost', 'box/ghost'),
};
for (const [what, attempt] of Object.entries(attempts)) {
  try {
    attempt();
  } catch (error) {
    console.log(`${what}: ${error.message}`, { code: error.code, syscall: error.syscall });
  }
}
try {
  fs.writeFileSync('data.json', { a: 1 });
} catch (error) {
  console.log(error.name, error.code);
}
