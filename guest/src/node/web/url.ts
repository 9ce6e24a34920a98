/** `URL`. The worker does the parsing. */

import { coded } from "../errors.ts";
import { custom } from "../inspect/options.ts";
import { parseUrl, setUrlPart, type UrlParts } from "../natives.ts";
import { paramsOf, type URLSearchParams } from "./search-params.ts";

const SETTABLE = [
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;

export class URL {
  declare protocol: string;
  declare username: string;
  declare password: string;
  declare host: string;
  declare hostname: string;
  declare port: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;
  #parts: UrlParts;
  #params?: URLSearchParams;

  static {
    for (const part of SETTABLE) {
      Object.defineProperty(URL.prototype, part, {
        enumerable: true,
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#parts = setUrlPart(this.href, part, String(value));
        },
      });
    }
  }

  constructor(input: unknown, base?: unknown) {
    this.#parts = parse(input, base) ?? invalid(input, base);
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return parse(input, base) !== null;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get href(): string {
    return this.#parts.href;
  }

  set href(input: string) {
    this.#parts = parse(input) ?? invalid(input);
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    this.#params ??= paramsOf({
      read: () => this.search,
      write: (query) => {
        this.search = query;
      },
    });
    return this.#params;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  get [Symbol.toStringTag](): string {
    return "URL";
  }

  [custom](
    depth: number | null,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): string {
    if (depth !== null && depth < 0) return "[URL]";
    const { hash, ...parts } = this.#parts;
    return `URL ${inspect({ ...parts, searchParams: this.searchParams, hash }, options)}`;
  }
}

function parse(input: unknown, base?: unknown): UrlParts | null {
  return parseUrl(String(input), base === undefined ? base : String(base));
}

function invalid(input: unknown, base?: unknown): never {
  const error = coded(new TypeError("Invalid URL"), "ERR_INVALID_URL");
  throw Object.assign(error, { input: String(input) }, base !== undefined && { base: String(base) });
}
