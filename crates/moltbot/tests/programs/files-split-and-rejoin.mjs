import { open, writeFile, readFile, appendFile, unlink } from 'node:fs/promises';

const original = Buffer.from(Array.from({ length: 10_000 }, (_, i) => (i * 31) % 256));
await writeFile('video.bin', original);

const handle = await open('video.bin', 'r');
console.log('size', (await handle.stat()).size);
let parts = 0;
while (true) {
  const { bytesRead, buffer } = await handle.read(Buffer.alloc(4096), 0, 4096, null);
  if (!bytesRead) break;
  await writeFile(`video.part${++parts}`, buffer.subarray(0, bytesRead));
}
await handle.close();
for (let i = 1; i <= parts; i++) {
  await appendFile('joined.bin', await readFile(`video.part${i}`));
  await unlink(`video.part${i}`);
}
console.log(parts, original.equals(await readFile('joined.bin')));
