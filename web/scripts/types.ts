// Writes the protocol's TypeScript types from the schema of a built gateway, so that the two cannot disagree.

import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { compile, type JSONSchema } from "json-schema-to-typescript";

const printed = execFileSync(process.env.MOLTBOT ?? "../target/debug/moltbot", ["gateway", "schema"]);
const { definitions, methods, events } = JSON.parse(printed.toString(), (_, value) =>
  // The compiler makes a copy of a type for each reference that has a comment.
  value?.allOf?.length === 1 ? value.allOf[0] : value?.$ref ? { $ref: value.$ref } : value,
);

const record = (properties: Record<string, JSONSchema>): JSONSchema => ({
  type: "object",
  properties,
  required: Object.keys(properties),
});
const calls = Object.entries<JSONSchema>(methods).map(([name, { params, result }]) => [
  name,
  record({ params, result }),
]);
const schema = {
  ...record({ methods: record(Object.fromEntries(calls)), events: record(events) }),
  definitions,
};
const types = await compile(schema, "Protocol", { additionalProperties: false, bannerComment: "" });
writeFileSync("src/gateway/protocol.d.ts", types);
