const fs = require('fs');
const path = require('path');
const { promisify } = require('util');

const readFile = promisify(fs.readFile);
(async () => {
  const scratch = fs.mkdtempSync('work-');
  try {
    console.log(/^work-.{6}$/.test(scratch));
    fs.writeFileSync(path.join(scratch, 'draft.txt'), 'one\n');
    fs.writeFileSync(path.join(scratch, 'draft.txt'), 'two\n', { flag: 'a' });
    console.log(JSON.stringify(await readFile(path.join(scratch, 'draft.txt'), 'utf8')));
    await fs.promises.copyFile(path.join(scratch, 'draft.txt'), 'final.txt');
    console.log(path.relative(process.cwd(), fs.realpathSync('final.txt')), fs.lstatSync('final.txt').isSymbolicLink());
  } finally {
    await fs.promises.rm(scratch, { recursive: true });
  }
  console.log(fs.statSync(scratch, { throwIfNoEntry: false }));
})();
