import { promises as fs } from 'fs';
import { join, basename } from 'path';

async function seed(): Promise<void> {
  await fs.mkdir('project/src/util', { recursive: true });
  await fs.mkdir('project/empty');
  await fs.writeFile('project/src/main.c', 'x'.repeat(15_000));
  await fs.writeFile('project/src/util/data.bin', new Uint8Array(2_500_000));
  await fs.writeFile('project/说明.md', '你好');
}
function human(bytes: number): string {
  const unit = bytes ? Math.floor(Math.log(bytes) / Math.log(1024)) : 0;
  return `${parseFloat((bytes / 1024 ** unit).toFixed(1))} ${['B', 'KB', 'MB'][unit]}`;
}
async function tree(dir: string, indent = ''): Promise<number> {
  let total = 0;
  const entries = await fs.readdir(dir, { withFileTypes: true });
  for (const [i, entry] of entries.entries()) {
    const last = i === entries.length - 1;
    const full = join(dir, entry.name);
    const size = entry.isDirectory() ? 0 : (await fs.stat(full)).size;
    console.log(`${indent}${last ? '└── ' : '├── '}${basename(full)}${entry.isDirectory() ? '/' : ` (${human(size)})`}`);
    total += entry.isDirectory() ? await tree(full, indent + (last ? '    ' : '│   ')) : size;
  }
  return total;
}
seed().then(() => tree('project')).then((total) => console.log('Total', human(total))).catch(console.error);
