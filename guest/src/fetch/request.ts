import type { Redirect } from "../core/calls.ts";
import { AbortSignal } from "../node/web/events.ts";
import { URL } from "../node/web/url.ts";
import { Body, contentOf } from "./body.ts";
import { Headers, type HeadersInit } from "./headers.ts";

export interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  redirect?: Redirect;
  signal?: AbortSignal | null;
}

export class Request extends Body {
  readonly method: string;
  readonly url: string;
  readonly redirect: Redirect;
  readonly signal: AbortSignal;

  constructor(input: unknown, init?: RequestInit | null) {
    const base = input instanceof Request ? input : undefined;
    const body = init?.body ?? (base && contentOf(base));
    super(body, new Headers(init?.headers ?? base?.headers));
    this.method = String(init?.method ?? base?.method ?? "GET").toUpperCase();
    this.url = base?.url ?? parse(String(input));
    this.redirect = init?.redirect ?? base?.redirect ?? "follow";
    this.signal = init?.signal ?? base?.signal ?? new AbortSignal();

    if (this.body && ["GET", "HEAD"].includes(this.method))
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    if (!["follow", "manual", "error"].includes(this.redirect))
      throw new TypeError(`redirect is "follow", "manual" or "error", not "${this.redirect}".`);
  }

  clone(): Request {
    return new Request(this);
  }
}

function parse(url: string): string {
  if (!URL.canParse(url)) throw new TypeError(`Failed to parse URL from ${url}`);
  return new URL(url).href;
}
