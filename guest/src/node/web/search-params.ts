/** `URLSearchParams`. */

import { coded } from "../errors.ts";
import { custom } from "../inspect/options.ts";
import { percentDecode } from "../natives.ts";

type Pair = [name: string, value: string];

/** Ties parameters to the query of a URL. */
export interface Query {
  read(): string;
  write(query: string): void;
}

const queries = new WeakMap<URLSearchParams, Query>();

export function paramsOf(query: Query): URLSearchParams {
  const params = new URLSearchParams();
  queries.set(params, query);
  return params;
}

export class URLSearchParams {
  #list: Pair[];
  /** The URL's query as it was when the list last matched it. */
  #parsed = "";

  constructor(init?: string | Iterable<Iterable<unknown>> | Record<string, unknown> | null) {
    if (typeof init !== "object" || init === null) this.#list = parse(String(init ?? ""));
    else this.#list = Array.from(Symbol.iterator in init ? init : Object.entries(init), toPair);
  }

  get #pairs(): Pair[] {
    const query = queries.get(this)?.read() ?? "";
    if (query !== this.#parsed) this.#list = parse(query);
    this.#parsed = query;
    return this.#list;
  }

  set #pairs(pairs: Pair[]) {
    this.#list = pairs;
    queries.get(this)?.write(serialize(pairs));
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: string): string | null {
    return this.#pairs.find(matching(name))?.[1] ?? null;
  }

  getAll(name: string): string[] {
    return this.#pairs.filter(matching(name)).map(([, value]) => value);
  }

  has(name: string, value?: string): boolean {
    return this.#pairs.some(matching(name, value));
  }

  append(name: string, value: unknown): void {
    const pairs = this.#pairs;
    pairs.push(toPair([name, value]));
    this.#pairs = pairs;
  }

  set(name: string, value: unknown): void {
    const first = this.#pairs.findIndex(matching(name));
    const others = this.#pairs.filter(([key]) => key !== String(name));
    this.#pairs = others.toSpliced(first < 0 ? others.length : first, 0, toPair([name, value]));
  }

  delete(name: string, value?: string): void {
    const doomed = matching(name, value);
    this.#pairs = this.#pairs.filter((pair) => !doomed(pair));
  }

  sort(): void {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
  }

  forEach(visit: (value: string, name: string, params: this) => void, thisArg?: unknown): void {
    for (const [name, value] of this) visit.call(thisArg, value, name, this);
  }

  keys(): Iterator<string> {
    return this.#pairs.map(([name]) => name).values();
  }

  values(): Iterator<string> {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries(): Iterator<Pair> {
    return this.#pairs.map(toPair).values();
  }

  [Symbol.iterator](): Iterator<Pair> {
    return this.entries();
  }

  toString(): string {
    return serialize(this.#pairs);
  }

  get [Symbol.toStringTag](): string {
    return "URLSearchParams";
  }

  [custom](
    _depth: number,
    options: { breakLength: number },
    inspect: (value: unknown, options: object) => string,
  ): string {
    const entries = this.#pairs.map((pair) => pair.map((text) => inspect(text, options)).join(" => "));
    if (entries.length === 0) return "URLSearchParams {}";
    const line = entries.join(", ");
    return `URLSearchParams {${line.length > options.breakLength ? `\n  ${entries.join(",\n  ")}` : ` ${line}`} }`;
  }
}

function matching(name: string, value?: string): (pair: Pair) => boolean {
  return (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));
}

function toPair(items: Iterable<unknown>): Pair {
  const pair = Array.from(items, (item) => String(item).toWellFormed());
  if (pair.length === 2) return pair as Pair;
  throw coded(new TypeError("Each query pair must be an iterable [name, value] tuple"), "ERR_INVALID_TUPLE");
}

function parse(query: string): Pair[] {
  const fields = query.replace(/^\?/, "").replaceAll("+", " ").split("&").filter(Boolean);
  return fields.map((field) => {
    const [name = "", ...value] = field.split("=");
    return [percentDecode(name), percentDecode(value.join("="))];
  });
}

function serialize(pairs: Pair[]): string {
  const query = pairs.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
  return query
    .replaceAll("%20", "+")
    .replace(/[!'()~]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}
