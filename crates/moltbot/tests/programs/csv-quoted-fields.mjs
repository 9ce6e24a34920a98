import { readFile, writeFile } from 'node:fs/promises';

await writeFile('contacts.csv', '\ufeffname,company,note\r\n"Doe, Jane",Acme,"said ""hello"""\r\nLi Wei,"北京科技","two\nlines"\r\n\r\nBob,,\r\n');

function parse(text) {
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n|$)/g)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== ',') rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

const raw = await readFile('contacts.csv', 'utf-8');
console.log('BOM:', raw.charCodeAt(0) === 0xfeff);
const [head, ...body] = parse(raw.replace(/^\uFEFF/, ''));
const contacts = body.map((row) => Object.fromEntries(head.map((key, i) => [key, row[i]])));
console.log(contacts);
await writeFile('contacts.json', JSON.stringify(contacts, null, 2));
