import { grep } from "moltbot";

for (const { path, line, text } of grep("TODO", "notes")) console.log(`${path}:${line}: ${text}`);
