import { createReadStream, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const levels = ['INFO', 'INFO', 'WARN', 'DEBUG', 'ERROR'];
writeFileSync('app.log', Array.from({ length: 6000 }, (_, i) => `${new Date(1.7e12 + i * 61000).toISOString()} [${levels[i % 5]}] 任务 ${i} finished`).join('\r\n'));

const counts = new Map();
let first, last;
for await (const line of createInterface({ input: createReadStream('app.log'), crlfDelay: Infinity })) {
  const [, time, level] = /^(\S+) \[(\w+)\] 任务 \d+ finished$/.exec(line);
  counts.set(level, (counts.get(level) ?? 0) + 1);
  first ??= new Date(time);
  last = new Date(time);
}
console.log(counts);
console.log({ first, last, hours: Math.round((last - first) / 36e5) });
