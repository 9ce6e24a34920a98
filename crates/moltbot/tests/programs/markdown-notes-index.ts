import fs from 'node:fs';
import path from 'node:path';

type Note = { file: string; title: string; date: Date; tags: string[]; open: number };

fs.mkdirSync('notes');
fs.writeFileSync('notes/trip.md', '---\ntitle: Kyoto trip\ndate: 2024-04-02\ntags: [travel, japan]\n---\n- [x] Flights\n- [ ] Hotel\n');
fs.writeFileSync('notes/tax.md', '---\ntitle: Taxes\ndate: 2024-01-20\ntags: [money]\n---\n- [ ] Receipts\n- [ ] File\n');

const notes = fs.readdirSync('notes').filter((file) => file.endsWith('.md')).map((file): Note => {
  const [, front, body] = fs.readFileSync(path.join('notes', file), 'utf8').match(/^---\n([\s\S]*?)\n---\n([\s\S]*)$/)!;
  const meta = Object.fromEntries(front.split('\n').map((line) => line.split(/:\s*/, 2) as [string, string]));
  return { file, title: meta.title, date: new Date(meta.date), tags: meta.tags.slice(1, -1).split(', '), open: body.match(/- \[ \]/g)?.length ?? 0 };
}).toSorted((a, b) => b.date.getTime() - a.date.getTime());
console.log(notes);
const day = (date: Date) => date.toLocaleDateString('en-US', { year: 'numeric', month: 'long', day: 'numeric', timeZone: 'UTC' });
fs.writeFileSync('INDEX.md', ['| Note | Date | Open |', '|---|---|--:|', ...notes.map((n) => `| [${n.title}](notes/${n.file}) | ${day(n.date)} | ${n.open} |`)].join('\n'));
