const fs = require('fs');

fs.writeFileSync('essay.txt', "The ferry left at dawn. It wasn't full, and the crew didn't mind; the sea was calm. Émile slept 👨‍👩‍👧 through it all.");
const text = fs.readFileSync('essay.txt', 'utf8');
const words = [...new Intl.Segmenter('en', { granularity: 'word' }).segment(text)].filter((s) => s.isWordLike).map((s) => s.segment.toLowerCase());
const counts = Object.create(null);
words.forEach((word) => (counts[word] = (counts[word] || 0) + 1));
for (const [word, n] of Object.entries(counts).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0])).slice(0, 10)) {
  console.log(word.padEnd(8, '.'), '█'.repeat(n), n);
}
console.log(words);
console.log('characters:', Array.from(new Intl.Segmenter().segment(text)).length, 'of', text.length);
