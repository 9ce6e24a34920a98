import * as fs from 'fs';

interface Expense { month: string; category: string; amount: number }

fs.writeFileSync('expenses.tsv', ['Jan\tRent\t1200', 'Jan\tFood\t310.5', 'Feb\tRent\t1200', 'Feb\tFood\t289.25', 'Feb\tTravel\t640', 'Mar\tFood\t402'].join('\n'));

const expenses: Expense[] = fs.readFileSync('expenses.tsv', { encoding: 'utf8' }).split(/\r?\n/).map((line) => {
  const [month, category, amount] = line.split('\t');
  return { month, category, amount: +amount };
});
const pivot: Record<string, Partial<Record<string, number>>> = {};
for (const { month, category, amount } of expenses) {
  pivot[month] ??= {};
  pivot[month]![category] = (pivot[month]![category] ?? 0) + amount;
}
console.table(pivot);
console.table(expenses.slice(0, 3), ['category', 'amount']);
