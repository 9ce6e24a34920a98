import fs from "node:fs";
import os from "node:os";
import { pipeline } from "node:stream/promises";

fs.writeFileSync("/dev/null", "gone");
await fs.promises.appendFile(os.devNull, "gone");
const fd = fs.openSync("/dev/null", "w");
console.log(fs.writeSync(fd, "gone"));
fs.closeSync(fd);
await pipeline(["a", "b"], fs.createWriteStream("/dev/null"));
console.log(JSON.stringify(fs.readFileSync("/dev/null", "utf8")), global === globalThis);
