const fs = require('fs');

const paths = ['/', '/login', '/api/items?page=2', '/static/app.js', '/missing'];
fs.writeFileSync('access.log', Array.from({ length: 500 }, (_, i) =>
  `10.0.0.${i % 7} - - [10/Oct/2024:${String(i % 24).padStart(2, '0')}:15:32 +0000] "GET ${paths[i % 5]} HTTP/1.1" ${i % 5 === 4 ? 404 : i % 41 ? 200 : 500} ${(i * 379) % 9000}`).join('\n'));

const pattern = /^(?<ip>\S+) \S+ \S+ \[(?<time>[^\]]+)\] "(?<method>\w+) (?<url>\S+)[^"]*" (?<status>\d{3}) (?<bytes>\d+)$/;
const hits = fs.readFileSync('access.log', 'utf8').split('\n').map((line) => line.match(pattern).groups);
console.log(hits[2]);
const count = (key) => hits.reduce((acc, hit) => ({ ...acc, [hit[key]]: (acc[hit[key]] ?? 0) + 1 }), {});
console.log('By status:', count('status'));
console.log('By URL:', count('url'));
const sizes = hits.map((hit) => +hit.bytes).sort((a, b) => a - b);
console.log('p50=%d p95=%d errors=%s%%', sizes[250], sizes[475], ((count('status')[500] / hits.length) * 100).toFixed(1));
console.log(new Date(hits[0].time.replace(':', ' ').replaceAll('/', ' ')).toISOString());
