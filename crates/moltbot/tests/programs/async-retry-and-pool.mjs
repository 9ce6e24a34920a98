import { setTimeout as sleep } from 'node:timers/promises';
import { writeFile } from 'node:fs/promises';

async function retry(job, attempts = 3) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await job(attempt);
    } catch (error) {
      if (attempt === attempts) throw error;
      await sleep(2 ** attempt);
    }
  }
}
const queue = [1, 2, 3, 4, 5].entries();
const results = [];
await Promise.all(Array.from({ length: 2 }, async () => {
  for (const [index, n] of queue) {
    results[index] = await retry(async (attempt) => {
      if (attempt < n) throw new Error(`job ${n} failed`);
      await writeFile(`job-${n}.txt`, `attempt ${attempt}`);
      return attempt;
    }).catch((error) => error.message);
  }
}));
console.log(results);
const controller = new AbortController();
setTimeout(() => controller.abort(), 5);
await sleep(30_000, null, { signal: controller.signal }).catch((error) => console.log(error.name));
console.log(await Promise.any([Promise.reject(new Error('no')), sleep(1, 'mirror')]));
