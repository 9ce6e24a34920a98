const fs = require('fs');
const { createHash } = require('crypto');
const { once } = require('events');

async function main() {
  const out = fs.createWriteStream('big.txt');
  for (let i = 0; i < 20_000; i++) if (!out.write(`line ${i}\n`)) await once(out, 'drain');
  out.end();
  await once(out, 'finish');

  const digest = await new Promise((resolve, reject) => {
    const hash = createHash('sha1');
    fs.createReadStream('big.txt').on('data', (chunk) => hash.update(chunk)).on('end', () => resolve(hash.digest('hex'))).on('error', reject);
  });
  console.log(digest);
  await new Promise((resolve) => fs.createReadStream('big.txt', { start: 7, end: 20 }).pipe(fs.createWriteStream('excerpt.txt')).on('close', resolve));
  const chunks = [];
  for await (const chunk of fs.createReadStream('excerpt.txt')) chunks.push(chunk);
  console.log(JSON.stringify(Buffer.concat(chunks).toString()));
  fs.createReadStream('absent.txt').on('error', (error) => console.log(error.code));
}
main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
