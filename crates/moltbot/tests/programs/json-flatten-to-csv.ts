import { writeFileSync, readFileSync } from 'node:fs';

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

function* flatten(value: Json, prefix = ''): Generator<[string, Json]> {
  if (value === null || typeof value !== 'object') yield [prefix, value];
  else for (const [key, child] of Object.entries(value)) yield* flatten(child, prefix ? `${prefix}.${key}` : key);
}
const people = [
  { name: 'Ana', address: { city: 'São Paulo', zip: '01000' }, tags: ['a', 'b'] },
  { name: 'Tom "T"', address: { city: 'Leeds, UK', zip: null }, tags: [] },
] satisfies Json[];
const flat = people.map((person) => Object.fromEntries(flatten(person)));
const keys = [...new Set(flat.flatMap(Object.keys))];
const cell = (value: unknown): string => (/[",\n]/.test(String(value)) ? `"${String(value).replace(/"/g, '""')}"` : String(value ?? ''));
writeFileSync('people.csv', [keys, ...flat.map((row) => keys.map((key) => row[key]))].map((row) => row.map(cell).join(',')).join('\n'));
console.log(keys);
console.log(readFileSync('people.csv', 'utf8'));
