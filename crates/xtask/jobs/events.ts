import fs from "node:fs";

const errors: Record<string, number> = {};
for (const line of fs.readFileSync("events.jsonl", "utf8").trim().split("\n")) {
  const event = JSON.parse(line);
  if (event.level === "error") errors[event.service] = (errors[event.service] ?? 0) + 1;
}
for (const service of Object.keys(errors).sort()) console.log(service, errors[service]);
