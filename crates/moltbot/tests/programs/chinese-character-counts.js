const fs = require('fs');

fs.writeFileSync('日记.txt', '今天天气很好，我们去了公园。Ｈｅｌｌｏ　１２３！\n孩子们在草地上放风筝🪁，玩得很开心。𠮷野家见。');
const text = fs.readFileSync('日记.txt', 'utf8');
const han = text.match(/\p{Script=Han}/gu);
console.log({ 字符: [...text].length, 汉字: han.length, 字节: Buffer.byteLength(text), length: text.length });
const counts = han.reduce((map, c) => map.set(c, (map.get(c) || 0) + 1), new Map());
console.log([...counts].sort((a, b) => b[1] - a[1]).slice(0, 3));
console.log(text.split(/(?<=[。！？])\s*/u));
console.log(text.normalize('NFKC').split('\n')[0]);
