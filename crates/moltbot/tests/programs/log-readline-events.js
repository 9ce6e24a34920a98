const fs = require('fs');
const readline = require('readline');

fs.writeFileSync('build.log', 'compiling a\nerror: missing ;\ncompiling b\n\nwarning: unused x\nerror: bad type\n');
const out = fs.createWriteStream('errors.log');
const rl = readline.createInterface({ input: fs.createReadStream('build.log', { encoding: 'utf8' }) });
let number = 0;
rl.on('line', (line) => {
  number++;
  if (line.startsWith('error')) out.write(`${number}: ${line}\n`);
});
rl.on('close', () => {
  out.end(() => console.log(`${number} lines\n${fs.readFileSync('errors.log', 'utf8')}`));
});
