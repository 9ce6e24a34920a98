/** `node:querystring`. */

import { percentDecode } from "./natives.ts";

type Fields = Record<string, string | string[]>;

function parse(
  query: unknown,
  separator?: string | null,
  equals?: string | null,
  options?: { maxKeys?: number; decodeURIComponent?: (text: string) => string },
): Fields {
  const fields: Fields = Object.create(null);
  if (typeof query !== "string") return fields;
  const decode = options?.decodeURIComponent ?? percentDecode;
  const pairs = query.split(separator || "&", (options?.maxKeys ?? 1000) || undefined);
  for (const pair of pairs.filter(Boolean)) {
    const [first = "", ...rest] = pair.split(equals || "=");
    const [name = "", value = ""] = [first, rest.join(equals || "=")].map((text) =>
      decode(text.replaceAll("+", " ")),
    );
    const earlier = fields[name];
    fields[name] = earlier === undefined ? value : [earlier, value].flat();
  }
  return fields;
}

function stringify(
  fields?: object | null,
  separator?: string | null,
  equals?: string | null,
  options?: { encodeURIComponent?: (text: string) => string },
): string {
  const encode = options?.encodeURIComponent ?? encodeURIComponent;
  const pairs = Object.entries(fields ?? {}).flatMap(([name, values]) =>
    [values].flat().map((value) => encode(name) + (equals || "=") + encode(textOf(value))),
  );
  return pairs.join(separator || "&");
}

function textOf(value: unknown): string {
  return ["string", "boolean", "bigint"].includes(typeof value) || Number.isFinite(value)
    ? String(value)
    : "";
}

export default {
  parse,
  stringify,
  decode: parse,
  encode: stringify,
  escape: encodeURIComponent,
  unescape: percentDecode,
};
