const fs = require('fs');

const header = Buffer.alloc(24);
Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]).copy(header);
header.writeUInt32BE(13, 8);
header.write('IHDR', 12, 'ascii');
header.writeUInt32BE(1920, 16);
header.writeUInt32BE(1080, 20);
fs.writeFileSync('shot.png', header);

const bytes = fs.readFileSync('shot.png');
console.log(bytes, Buffer.isBuffer(bytes), bytes.indexOf('IHDR'));
console.log(bytes.slice(1, 4).toString('latin1'), `${bytes.readUInt32BE(16)}x${bytes.readUInt32BE(20)}`);
console.log(new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength).getUint16(18), bytes.readInt16LE(0));
console.log(bytes.toString('hex').match(/.{1,16}/g), JSON.stringify(bytes.subarray(0, 2)));
fs.writeFileSync('shot.txt', `data:image/png;base64,${bytes.toString('base64')}`);
