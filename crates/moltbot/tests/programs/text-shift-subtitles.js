const fs = require('fs');

fs.writeFileSync('film.srt', '1\r\n00:00:58,900 --> 00:01:01,250\r\nHello.\r\n\r\n2\r\n00:59:59,000 --> 01:00:02,000\r\n再见。\r\n');
const shifted = fs.readFileSync('film.srt', 'utf8').replace(/(\d\d):(\d\d):(\d\d),(\d{3})/g, (_, h, m, s, ms) =>
  new Date(Date.UTC(1970, 0, 1, h, m, s, +ms + 1500)).toISOString().substr(11, 12).replace('.', ','));
fs.writeFileSync('film.shifted.srt', shifted);
console.log(shifted.split('\r\n\r\n'));
