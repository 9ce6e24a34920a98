import fs from "node:fs";

const text = fs.readFileSync("book.txt", "utf8").replace(/\bkalo\b/g, "harbour");
fs.writeFileSync("out/book.txt", text);
console.log(text.length);
