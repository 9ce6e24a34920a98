import { writeFileSync, readFileSync, existsSync } from 'fs';

writeFileSync('post.md', '# Hello <world>\n\nSome **bold** and `code`, [a link](other.md) and [home](https://example.com/?a=1&b=2).\n\n- one\n- two\n');
const escape = (text) => text.replace(/[&<>]/g, (c) => ({ '&': '&amp;', '<': '&lt;', '>': '&gt;' })[c]);
const inline = (text) => escape(text).replace(/\*\*(.+?)\*\*/g, '<b>$1</b>').replace(/`(.+?)`/g, '<code>$1</code>').replace(/\[(?<label>.+?)\]\((?<href>.+?)\)/g, '<a href="$<href>">$<label></a>');
const source = readFileSync('post.md', 'utf8');
const html = source.trim().split(/\n{2,}/).map((block) => {
  if (block.startsWith('# ')) return `<h1>${inline(block.slice(2))}</h1>`;
  if (block.startsWith('- ')) return `<ul>${block.split('\n').map((item) => `<li>${inline(item.slice(2))}</li>`).join('')}</ul>`;
  return `<p>${inline(block)}</p>`;
});
writeFileSync('post.html', html.join('\n'));
console.log(html);
for (const [, href] of source.matchAll(/\]\((.+?)\)/g)) console.log(href, URL.canParse(href) ? 'external' : existsSync(href) ? 'ok' : 'broken');
