const fs = require('fs');
const zlib = require('zlib');

const text = 'GET /index.html 200\n'.repeat(500);
fs.writeFileSync('old.log.gz', zlib.gzipSync(text));
console.log('smaller:', fs.statSync('old.log.gz').size < text.length / 10);
const restored = zlib.gunzipSync(fs.readFileSync('old.log.gz')).toString('utf8');
console.log(restored === text, restored.split('\n').length);
fs.writeFileSync('old.log', restored);
fs.unlinkSync('old.log.gz');
