/** What each kind of object looks like, apart from its ordinary properties. */

import { peekPromise } from "../../host.ts";
import { bytesOf, isBoxedPrimitive, isTypedArray, tagOf } from "../types.ts";
import type { Frame } from "./layout.ts";
import { type Context, paint, plural } from "./options.ts";
import { showBytes, showPrimitive } from "./primitives.ts";

export type Key = string | symbol;

export interface Shape extends Frame {
  /** What stands in brackets for the object beyond the depth limit. */
  name: string;
  keys: Key[];
  contents?: ((show: Show) => string[]) | false;
}

/** Prints a value one level further in. */
type Show = (value: unknown) => string;

export function shapeOf(context: Context, value: object): Shape {
  const className = classNameOf(value);
  const ownTag = (value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
  const tag = typeof ownTag === "string" && ownTag && ownTag !== className ? ` [${ownTag}]` : "";
  const label = (kind: string, size = "") =>
    (className ? className + size : `[${kind}${size}: null prototype]`) + tag;
  const name = label("Object");
  const keys = isTypedArray(value) ? [] : keysOf(value, context.showHidden);
  const plain: Shape = { name, keys, base: "", open: name === "Object" ? "{" : `${name} {`, close: "}" };
  const based = (base: string): Shape => ({ ...plain, base, open: "{" });

  if (name === "Object") {
    if (tagOf(value) !== "Arguments") return plain;
    return { ...plain, open: "[Arguments] {" };
  }
  if (Array.isArray(value) || isTypedArray(value)) {
    const open = name === "Array" ? "[" : `${label("Array", `(${value.length})`)} [`;
    const extra = keys.slice(keys.findLastIndex(isIndex) + 1);
    const contents = value.length > 0 && ((show: Show) => showItems(context, value, keys, show));
    return { ...plain, open, close: "]", keys: extra, items: value, contents };
  }
  if (value instanceof Map || value instanceof Set) {
    const contents = (show: Show) =>
      value instanceof Map
        ? showSome(
            context,
            Map.prototype.entries.call(value),
            value.size,
            ([k, v]) => `${show(k)} => ${show(v)}`,
          )
        : showSome(context, Set.prototype.values.call(value), value.size, show);
    return { ...plain, open: `${label("", `(${value.size})`)} {`, contents: value.size > 0 && contents };
  }
  if (typeof value === "function") return based(paint(context, showFunction(value), "special"));
  if (value instanceof Error) return errorShape(context, value, based(""));
  if (value instanceof RegExp) return based(paint(context, String(value), "regexp"));
  if (value instanceof Date) {
    const text = Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString();
    return based(paint(context, name === "Date" ? text : `${name} ${text}`, "date"));
  }
  if (isBoxedPrimitive(value)) {
    const base = `[${tagOf(value)}: ${showPrimitive(context, value.valueOf())}]`;
    return { ...based(base), keys: keys.filter((key) => !isIndex(key)) };
  }
  if (value instanceof ArrayBuffer) {
    const contents = () => [
      `[Uint8Contents]: <${showBytes(bytesOf(value), 100)}>`,
      `byteLength: ${value.byteLength}`,
    ];
    return { ...plain, contents };
  }
  if (value instanceof DataView) return { ...plain, keys: ["byteLength", "byteOffset", "buffer", ...keys] };
  if (value instanceof WeakMap || value instanceof WeakSet)
    return { ...plain, contents: () => ["<items unknown>"] };
  if (value instanceof WeakRef) return { ...plain, contents: (show) => [show(value.deref())] };
  if (value instanceof Promise) return { ...plain, contents: (show) => [showPromise(context, value, show)] };
  if (ownTag === "Map Iterator" || ownTag === "Set Iterator") {
    const items = peek(value as IterableIterator<unknown>);
    const pairs = items.length > 0 && items.every((item) => Array.isArray(item) && item.length === 2);
    const open = `[${pairs ? ownTag.replace("Iterator", "Entries") : ownTag}] {`;
    return { ...plain, open, contents: (show) => showSome(context, items, items.length, show) };
  }
  if (className === "Iterator" && tag) return { ...plain, open: `Object${tag} {` };
  return plain;
}

function classNameOf(value: object): string | undefined {
  for (let owner = Object.getPrototypeOf(value); owner; owner = Object.getPrototypeOf(owner)) {
    const maker = Object.hasOwn(owner, "constructor") && owner.constructor;
    if (typeof maker === "function" && maker.name) return maker.name;
  }
  return Object.getPrototypeOf(value) ? "Object <[Object: null prototype] {}>" : undefined;
}

function keysOf(value: object, hidden: boolean): Key[] {
  if (hidden) return Reflect.ownKeys(value);
  const symbols = Object.getOwnPropertySymbols(value);
  const names: Key[] = Object.keys(value);
  if (symbols.length === 0) return names;
  return names.concat(symbols.filter((key) => Object.prototype.propertyIsEnumerable.call(value, key)));
}

function isIndex(key: Key): boolean {
  return typeof key === "string" && String(Number(key) >>> 0) === key;
}

function showItems(context: Context, items: ArrayLike<unknown>, keys: Key[], show: Show): string[] {
  const entries: string[] = [];
  let index = 0;
  let present = 0;
  while (index < items.length && entries.length < (context.maxArrayLength ?? Infinity)) {
    if (index in items) {
      entries.push(show(items[index++]));
      present++;
    } else {
      const key = keys[present];
      const next = key !== undefined && isIndex(key) ? Number(key) : items.length;
      entries.push(paint(context, `<${plural(next - index, "empty item")}>`, "undefined"));
      index = next;
    }
  }
  if (index < items.length) entries.push(`... ${plural(items.length - index, "more item")}`);
  return entries;
}

function showSome<T>(
  context: Context,
  items: Iterable<T>,
  size: number,
  show: (item: T) => string,
): string[] {
  const entries: string[] = [];
  for (const item of items) {
    if (entries.length >= (context.maxArrayLength ?? Infinity)) break;
    entries.push(show(item));
  }
  if (entries.length < size) entries.push(`... ${plural(size - entries.length, "more item")}`);
  return entries;
}

/** An iterator cannot be looked into, so this drains it and has it replay what it gave. */
function peek(iterator: IterableIterator<unknown>): unknown[] {
  const items = [...iterator];
  const replay = items.values();
  Object.defineProperty(iterator, "next", { value: () => replay.next(), configurable: true });
  return items;
}

function showPromise(context: Context, promise: Promise<unknown>, show: Show): string {
  const { state, value } = peekPromise(promise);
  if (state === "pending") return paint(context, "<pending>", "special");
  return state === "rejected" ? `${paint(context, "<rejected>", "special")} ${show(value)}` : show(value);
}

function showFunction(value: { name: string }): string {
  if (/^class[\s{]/.test(Function.prototype.toString.call(value))) {
    const parent = Object.getPrototypeOf(value)?.name;
    return `[class ${value.name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
  }
  return `[${tagOf(value)}${value.name ? `: ${value.name}` : " (anonymous)"}]`;
}

function errorShape(context: Context, error: Error, shape: Shape): Shape {
  let heading = Error.prototype.toString.call(error);
  if (/(Error|Exception)$/.test(shape.name) && !heading.startsWith(shape.name)) {
    const name = shape.name.includes(error.name) ? shape.name : `${shape.name} [${error.name}]`;
    heading = heading.replace(error.name, name);
  }
  const frames = String(error.stack ?? "")
    .replace(error.message, "")
    .match(/^ {4}at .*/gm);
  const text = frames ? [heading, ...frames].join("\n") : `[${heading}]`;
  const keys = shape.keys.filter((key) => key !== "name" && key !== "message" && key !== "stack");
  for (const key of ["cause", "errors"]) {
    if (Object.hasOwn(error, key) && !keys.includes(key)) keys.push(key);
  }
  return { ...shape, keys, base: text.replaceAll("\n", `\n${" ".repeat(context.indent)}`) };
}
