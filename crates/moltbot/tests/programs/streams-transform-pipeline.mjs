import { createReadStream, createWriteStream, readFileSync } from 'node:fs';
import { Readable, Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';

await pipeline(Readable.from((function* () {
  for (let i = 0; i < 400; i++) yield `${i},城市${i % 5},user${i}@example.com\n`;
})()), createWriteStream('users.csv'));

let rest = '';
const mask = new Transform({
  transform(chunk, _encoding, callback) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    for (const line of lines) this.push(line.replace(/\w+@/, '***@') + '\n');
    callback();
  },
  flush(callback) {
    callback(null, '# masked\n');
  },
});
await pipeline(createReadStream('users.csv', { encoding: 'utf8', highWaterMark: 100 }), mask, createWriteStream('masked.csv'));
console.log(readFileSync('masked.csv', 'utf8').split('\n').slice(-4));
