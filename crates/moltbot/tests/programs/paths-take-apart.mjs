import path, { posix, win32 } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

console.log(path.parse('/home/ann/reports/q1.final.xlsx'));
console.log(path.normalize('a//b/../c/./d/'), path.join('a', '..', '..', 'b'), path.resolve('/srv', 'www', '../logs'));
console.log(path.relative('/data/in/2024', '/data/out/x.csv'), path.basename('/a/b.txt', '.txt'), path.dirname('file'));
console.log(['.env', 'a.', 'a.tar.gz', 'none'].map((name) => path.extname(name)), path.isAbsolute('~/x'), path.sep);
console.log(win32.basename('C:\\Users\\ann\\cv.docx'), posix.join(...'docs\\img\\a.png'.split(win32.sep)));
console.log(pathToFileURL('/tmp/my file#1.txt').href, fileURLToPath('file:///tmp/%E4%B8%AD.txt'));
console.log(path.basename(path.dirname(fileURLToPath(import.meta.url))) !== '');
