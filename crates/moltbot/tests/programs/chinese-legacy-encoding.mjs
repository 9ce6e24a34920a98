import fs from 'node:fs';

fs.writeFileSync('gbk.csv', Buffer.from('d0d5c3fb2cbdf0b6ee0ad5c5c8fd2c313030', 'hex'));
fs.writeFileSync('excel.txt', Buffer.concat([Buffer.from([0xff, 0xfe]), Buffer.from('名称\t数量', 'utf16le')]));

function decode(bytes) {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    console.log('not UTF-8:', error.name);
    return new TextDecoder('gbk').decode(bytes);
  }
}
for (const file of ['gbk.csv', 'excel.txt']) {
  const text = decode(fs.readFileSync(file));
  console.log(JSON.stringify(text));
  fs.writeFileSync(`utf8-${file}`, new TextEncoder().encode(text));
}
