import { readFile } from 'node:fs/promises';

console.log('Reading the budget...');
const budget = await readFile('budget-2031.csv', 'utf8');
console.log(budget.length);
