const fs = require('fs');

fs.writeFileSync('guide.md', '# Guide\n\n<!-- toc -->\n\n## Getting Started!\n\n```sh\n# not a heading\n```\n\n### Café & Crème\n\n## 常见问题\n');
const text = fs.readFileSync('guide.md', 'utf8');
const slug = (title) => title.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '').replace(/[^\p{L}\p{N}\s-]/gu, '').trim().replace(/\s+/g, '-');
const contents = [...text.replace(/```.*?```/gs, '').matchAll(/^(#{2,6}) (.+)$/gm)]
  .map(([, hashes, title]) => `${'  '.repeat(hashes.length - 2)}- [${title}](#${slug(title)})`)
  .join('\n');
fs.writeFileSync('guide.md', text.replace('<!-- toc -->', contents));
console.log(contents);
