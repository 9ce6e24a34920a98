import { custom } from "../node/inspect/options.ts";

export type HeadersInit = Iterable<Iterable<unknown>> | Record<string, unknown>;
export type Inspect = (value: unknown, options: object) => string;

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export class Headers {
  #values = new Map<string, string[]>();

  constructor(init?: HeadersInit) {
    if (init === undefined) return;
    for (const pair of Symbol.iterator in init ? init : Object.entries(init)) {
      const [name, value, ...rest] = pair;
      if (value === undefined && Symbol.iterator in init) throw new TypeError("A header needs a value.");
      if (rest.length > 0) throw new TypeError("A header is a name and one value.");
      this.append(name, value);
    }
  }

  append(name: unknown, value: unknown): void {
    const [key, text] = [keyOf(name), textOf(value)];
    const values = this.#values.get(key);
    if (values) values.push(text);
    else this.#values.set(key, [text]);
  }

  set(name: unknown, value: unknown): void {
    this.#values.set(keyOf(name), [textOf(value)]);
  }

  get(name: unknown): string | null {
    const key = keyOf(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  has(name: unknown): boolean {
    return this.#values.has(keyOf(name));
  }

  delete(name: unknown): void {
    this.#values.delete(keyOf(name));
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  *entries(): Generator<[string, string]> {
    for (const key of [...this.#values.keys()].sort()) {
      for (const value of key === "set-cookie" ? this.getSetCookie() : [this.get(key)]) {
        if (value !== null) yield [key, value];
      }
    }
  }

  keys(): Iterable<string> {
    return this.entries().map(([name]) => name);
  }

  values(): Iterable<string> {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "Headers";
  }

  [custom](_depth: number, options: object, inspect: Inspect): string {
    return `Headers ${inspect(Object.fromEntries(this), options)}`;
  }
}

function keyOf(name: unknown): string {
  if (!TOKEN.test(String(name))) throw new TypeError(`"${name}" is an invalid header name.`);
  return String(name).toLowerCase();
}

function textOf(value: unknown): string {
  const text = String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\0\r\n]/.test(text)) throw new TypeError(`${JSON.stringify(text)} is an invalid header value.`);
  return text;
}
