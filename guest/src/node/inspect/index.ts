/**
 * `util.inspect`. The copies of Node's own on npm read every index of an array to print a hundred of them and
 * lean on V8's errors, which is too slow and too wrong for the function behind every `console.log`.
 */

import { layOut } from "./layout.ts";
import { type Context, custom, defaultOptions, type InspectOptions, paint } from "./options.ts";
import { quote, showPrimitive } from "./primitives.ts";
import { type Key, shapeOf } from "./shapes.ts";

export function inspect(
  value: unknown,
  options?: Partial<InspectOptions> | boolean | null,
  depth?: number | null,
  colors?: boolean,
): string {
  const context: Context = { ...defaultOptions, ancestors: [], circular: new Map(), indent: 0, lastLevel: 0 };
  if (depth !== undefined) context.depth = depth;
  if (colors !== undefined) context.colors = colors;
  Object.assign(context, typeof options === "boolean" ? { showHidden: options } : options);
  return show(context, value, 0);
}
inspect.custom = custom;
inspect.defaultOptions = defaultOptions;

function show(context: Context, value: unknown, level: number): string {
  if (value === null || (typeof value !== "object" && typeof value !== "function")) {
    return showPrimitive(context, value);
  }
  const own = context.customInspect && (value as { [custom]?: unknown })[custom];
  if (typeof own === "function" && value.constructor?.prototype !== value) {
    const { ancestors, circular, indent, lastLevel, ...options } = context;
    const depth = context.depth === null ? null : context.depth - level;
    const stylize = paint.bind(null, context);
    const shown = own.call(value, depth, { ...options, depth, stylize }, inspect);
    if (typeof shown === "string") return shown.replaceAll("\n", `\n${" ".repeat(indent)}`);
    if (shown !== value) return show(context, shown, level);
  }
  if (!context.ancestors.includes(value)) return showObject(context, value, level);
  if (!context.circular.has(value)) context.circular.set(value, context.circular.size + 1);
  return paint(context, `[Circular *${context.circular.get(value)}]`, "special");
}

function showObject(context: Context, value: object, level: number): string {
  const shape = shapeOf(context, value);
  if (!shape.contents && shape.keys.length === 0) return shape.base || shape.open + shape.close;
  if (level > (context.depth ?? Infinity)) {
    return paint(context, shape.name.startsWith("[") ? shape.name : `[${shape.name}]`, "special");
  }

  context.ancestors.push(value);
  context.lastLevel = level;
  context.indent += 2;
  const contents = shape.contents ? shape.contents((item) => show(context, item, level + 1)) : [];
  const properties = shape.keys.map((key) => showProperty(context, value, key, level + 1));
  context.indent -= 2;
  context.ancestors.pop();

  let entries = contents.concat(properties);
  if (context.sorted) {
    const order = context.sorted === true ? undefined : context.sorted;
    entries = shape.items ? contents.concat(properties.sort(order)) : entries.sort(order);
  }
  const reference = context.circular.get(value);
  if (reference) shape.base = `${paint(context, `<ref *${reference}>`, "special")} ${shape.base}`.trimEnd();
  return layOut(context, entries, shape, level);
}

function showProperty(context: Context, owner: object, key: Key, level: number): string {
  const property = Object.getOwnPropertyDescriptor(owner, key) ?? {
    value: Reflect.get(owner, key),
    enumerable: true,
  };
  let text: string;
  if (property.get || property.set) {
    const kind = [property.get && "Getter", property.set && "Setter"].filter(Boolean).join("/");
    const current =
      context.getters && property.get ? `: ${show(context, property.get.call(owner), level)}` : "";
    text = paint(context, `[${kind}${current}]`, "special");
  } else {
    text = show(context, property.value, level);
  }
  if (typeof key === "symbol") return `[${paint(context, key.toString(), "symbol")}]: ${text}`;
  if (key === "__proto__") return `['__proto__']: ${text}`;
  if (!property.enumerable) return `[${key}]: ${text}`;
  return `${/^[a-zA-Z_]\w*$/.test(key) ? key : paint(context, quote(key), "string")}: ${text}`;
}
