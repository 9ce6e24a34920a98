import fs from 'node:fs/promises';
import path from 'node:path';

await fs.mkdir('photos');
await Promise.all([10, 2, 1, 33, 4].map((n) => fs.writeFile(`photos/IMG ${n}.JPEG`, `photo ${n}`)));

const files = (await fs.readdir('photos')).sort((a, b) => a.localeCompare(b, undefined, { numeric: true, sensitivity: 'base' }));
for (const [index, file] of files.entries()) {
  const { ext } = path.parse(file);
  const renamed = path.format({ dir: 'photos', name: `holiday-${String(index + 1).padStart(3, '0')}`, ext: ext.toLowerCase().replace('jpeg', 'jpg') });
  await fs.rename(path.join('photos', file), renamed);
  console.log(file, '=>', renamed);
}
