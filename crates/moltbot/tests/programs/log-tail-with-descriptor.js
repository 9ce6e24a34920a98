const fs = require('fs');

const fd = fs.openSync('server.log', 'w');
for (let i = 1; i <= 300; i++) fs.writeSync(fd, `request ${i} served\n`);
fs.closeSync(fd);

function tail(file, lines) {
  const handle = fs.openSync(file, 'r');
  try {
    const { size } = fs.fstatSync(handle);
    const buffer = Buffer.alloc(Math.min(size, 256));
    const read = fs.readSync(handle, buffer, 0, buffer.length, size - buffer.length);
    return buffer.toString('utf8', 0, read).trimEnd().split('\n').slice(-lines);
  } finally {
    fs.closeSync(handle);
  }
}
console.log(tail('server.log', 3));
fs.copyFileSync('server.log', 'server.log.1');
fs.truncateSync('server.log', 0);
console.log(fs.statSync('server.log').size, fs.statSync('server.log.1').size);
