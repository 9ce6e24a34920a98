/** The global `tools`: `await tools.NAME(args)` calls one of the agent's tools. */

import { callAsync } from "../host.ts";

/** What `await`, `JSON.stringify` and the like look for on any object. */
const NOT_TOOLS = ["then", "toJSON"];

export const tools = new Proxy(
  {},
  {
    get(target, name) {
      if (typeof name === "symbol" || name in target || NOT_TOOLS.includes(name))
        return Reflect.get(target, name);
      const call = async (args: unknown = {}) => (await callAsync("tool", { name, args })).value;
      if (name !== "extract") return call;
      return (text: unknown, schema?: unknown) => call(schema === undefined ? text : { text, schema });
    },
  },
);
