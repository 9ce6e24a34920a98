import { zip } from "moltbot";

console.log(zip.extract("chapters.zip", "out").length);
