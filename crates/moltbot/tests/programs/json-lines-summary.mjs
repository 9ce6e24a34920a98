import fs from 'fs';

for (let i = 0; i < 30; i++) {
  fs.appendFileSync('events.jsonl', JSON.stringify({ user: `u${i % 4}`, type: i % 3 ? 'view' : 'buy', cents: i * 137 }) + '\n');
}
fs.appendFileSync('events.jsonl', '{"user": "u1", broken\n');

const events = [];
fs.readFileSync('events.jsonl', 'utf8').split('\n').filter(Boolean).forEach((line, i) => {
  try {
    events.push(JSON.parse(line));
  } catch (error) {
    console.log(`line ${i + 1} skipped: ${error.name}`, error instanceof SyntaxError);
  }
});
const byUser = events.reduce((groups, event) => ((groups[event.user] ||= []).push(event), groups), {});
console.table(Object.entries(byUser).map(([user, list]) => ({
  user,
  events: list.length,
  spent: list.filter((e) => e.type === 'buy').reduce((sum, e) => sum + e.cents, 0) / 100,
  last: list.findLast((e) => e.type === 'buy')?.cents ?? null,
})));
