import { mkdir, readdir, rmdir, writeFile, access, opendir, constants } from 'fs/promises';
import { join } from 'path';

for (const dir of ['root/a/b/c', 'root/keep/inner', 'root/z']) await mkdir(dir, { recursive: true });
await writeFile('root/keep/file.txt', 'keep');

async function prune(dir) {
  for (const entry of await readdir(dir, { withFileTypes: true })) if (entry.isDirectory()) await prune(join(dir, entry.name));
  if ((await readdir(dir)).length === 0) {
    await rmdir(dir);
    console.log('removed', dir);
  }
}
await prune('root');
const exists = (file) => access(file, constants.F_OK).then(() => true, () => false);
console.log(await exists('root/a'), await exists('root/keep'));
for await (const entry of await opendir('root')) console.log(entry.name, entry.isDirectory());
