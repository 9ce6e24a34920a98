const fs = require('fs');

fs.writeFileSync('bookmarks.txt', ['https://Example.com:443/a/../shop?utm_source=mail&id=7&b=x y#top', 'http://例子.测试/路径?q=你好', 'not a link', 'https://user:pw@docs.example.org:8443/guide/'].join('\n'));
const cleaned = [];
for (const line of fs.readFileSync('bookmarks.txt', 'utf8').split('\n')) {
  try {
    const url = new URL(line);
    [...url.searchParams.keys()].filter((key) => key.startsWith('utm_')).forEach((key) => url.searchParams.delete(key));
    url.searchParams.sort();
    url.hash = url.username = url.password = '';
    cleaned.push(url.href);
    console.log(url.origin, decodeURIComponent(url.pathname), Object.fromEntries(url.searchParams));
  } catch (error) {
    console.log('skipped', line, error.code);
  }
}
fs.writeFileSync('clean.txt', cleaned.join('\n'));
console.log(new URL('../img/a.png?v=2', 'https://example.com/blog/2024/post.html'));
