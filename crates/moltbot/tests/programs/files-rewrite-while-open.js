const fs = require("fs");
const upper = (fd) => fs.readFileSync(fd, "utf8").toUpperCase();

fs.writeFileSync("a.txt", "one\ntwo\n");
const removed = fs.openSync("a.txt", "r");
fs.unlinkSync("a.txt");
fs.writeSync(fs.openSync("a.txt", "w"), upper(removed));

fs.writeFileSync("b.txt", "old");
const replaced = fs.openSync("b.txt", "r");
fs.writeFileSync("b.tmp", "new");
fs.renameSync("b.tmp", "b.txt");
console.log(upper(replaced));

fs.mkdirSync("scratch");
const writer = fs.openSync("scratch/t", "a");
const reader = fs.openSync("scratch/t", "r");
fs.writeSync(writer, "before ");
fs.rmSync("scratch", { recursive: true });
fs.writeSync(writer, "after");
fs.fsyncSync(writer);
console.log(upper(reader), fs.existsSync("scratch"));

fs.writeFileSync("target.txt", "");
fs.symlinkSync("target.txt", "link");
const linked = fs.openSync("link", "w");
fs.unlinkSync("link");
fs.writeSync(linked, "still reaches the target");

fs.writeFileSync("c.txt", "streamed\n");
const stream = fs.createReadStream("c.txt").on("open", () => {
  fs.unlinkSync("c.txt");
  stream.pipe(fs.createWriteStream("c.txt")).on("finish", () => console.log(fs.readFileSync("c.txt", "utf8")));
});
