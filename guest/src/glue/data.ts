/** `jq` and `yaml`. */

import type * as Api from "moltbot";
import { bodyOf, callForJson, callForText, checkOptions, jsonOf } from "./natives.ts";

export const jq: typeof Api.jq = Object.assign(
  <T>(filter: string, input: unknown, options?: Api.JqOptions): T => {
    const outputs = all<T>(filter, input, options);
    if (outputs.length <= 1) return outputs[0];
    throw new Error(`jq: the filter has ${outputs.length} outputs. Use jq.all to get them as an array.`);
  },
  { all },
);

function all<T>(filter: string, input: unknown, options: Api.JqOptions = {}): T[] {
  checkOptions("jq", options, ["args", "slurp"]);
  if (typeof filter !== "string") throw new TypeError("jq takes the filter first: jq(filter, input).");
  const isJson = typeof input === "string" || input instanceof Uint8Array || input instanceof ArrayBuffer;
  const params = { filter, args: options.args ?? {}, slurp: !!options.slurp };
  return callForJson("jq", "jq", params, isJson ? bodyOf(input) : jsonOf(input));
}

export const yaml: typeof Api.yaml = {
  parse<T>(content: Api.Content): T {
    const documents = yaml.parseAll(content);
    if (documents.length <= 1) return documents[0] ?? null;
    throw new Error(`yaml.parse: there are ${documents.length} documents. Use yaml.parseAll.`);
  },
  parseAll: (content) => callForJson("yaml.parse", "parseYaml", null, bodyOf(content)),
  stringify: (value) => callForText("yaml.stringify", "writeYaml", null, jsonOf(value)),
};
