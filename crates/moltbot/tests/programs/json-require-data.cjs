const fs = require('fs');
const path = require('path');

const file = path.join(process.cwd(), 'todo.json');
fs.writeFileSync(file, JSON.stringify({ items: [{ id: 1, text: 'Pay rent', done: false }, { id: 2, text: 'Call mum', done: true }] }));

function main() {
  const todo = require(file);
  todo.items.push({ id: 3, text: 'Book dentist', done: false, due: new Date(Date.UTC(2025, 0, 31)) });
  fs.writeFileSync(`${file}.tmp`, JSON.stringify(todo, null, 2));
  fs.renameSync(`${file}.tmp`, file);
  console.log(todo.items.filter((item) => !item.done));
}

if (require.main === module) main();
module.exports = { main };
