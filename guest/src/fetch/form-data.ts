import { webcrypto } from "../node/crypto/index.ts";
import { Blob, File } from "../node/web/blob.ts";

type Entry = [name: string, value: string | File];

export class FormData {
  #entries: Entry[] = [];

  append(name: unknown, value: unknown, filename?: string): void {
    this.#entries.push(entryOf(name, value, filename));
  }

  set(name: unknown, value: unknown, filename?: string): void {
    const first = this.#entries.findIndex(([key]) => key === String(name));
    this.delete(name);
    this.#entries.splice(first < 0 ? this.#entries.length : first, 0, entryOf(name, value, filename));
  }

  get(name: unknown): string | File | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: unknown): (string | File)[] {
    return this.#entries.filter(([key]) => key === String(name)).map(([, value]) => value);
  }

  has(name: unknown): boolean {
    return this.get(name) !== null;
  }

  delete(name: unknown): void {
    this.#entries = this.#entries.filter(([key]) => key !== String(name));
  }

  *entries(): Generator<Entry> {
    for (const [name, value] of this.#entries) yield [name, value];
  }

  keys(): Iterable<string> {
    return this.entries().map(([name]) => name);
  }

  values(): Iterable<string | File> {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit: (value: string | File, name: string, form: FormData) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator](): Generator<Entry> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "FormData";
  }
}

function entryOf(name: unknown, value: unknown, filename?: string): Entry {
  if (!(value instanceof Blob)) return [String(name), String(value)];
  if (value instanceof File && filename === undefined) return [String(name), value];
  return [String(name), new File([value], filename ?? "blob", { type: value.type })];
}

/** Encodes a form as `multipart/form-data`. The blob's type names the boundary. */
export function multipart(form: FormData): Blob {
  // The boundary must not be guessable by whoever wrote a part.
  const boundary = `----moltbot-${webcrypto.randomUUID()}`;
  const crlf = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
  const quoted = (text: string) => `"${text.replace(/[\r\n"]/g, encodeURIComponent)}"`;
  const parts = [...form].flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(crlf(name))}`;
    if (typeof value === "string") return [`${head}\r\n\r\n${crlf(value)}\r\n`];
    const type = value.type.replace(/[\r\n]/g, "") || "application/octet-stream";
    return [`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}
