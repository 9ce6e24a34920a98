import { glob, hashFile } from "moltbot";

const first = new Map<string, string>();
for (const path of glob("notes/**/*.md")) {
  const digest = hashFile(path);
  if (first.has(digest)) console.log(path, "repeats", first.get(digest));
  else first.set(digest, path);
}
