import type { ResponseHead } from "../core/calls.ts";
import { custom } from "../node/inspect/options.ts";
import { URL } from "../node/web/url.ts";
import { Body, Content, contentOf } from "./body.ts";
import { Headers, type HeadersInit, type Inspect } from "./headers.ts";

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

const WITHOUT_BODY = [204, 205, 304];

export class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly url: string = "";
  readonly redirected: boolean = false;
  readonly type: string = "default";

  constructor(body?: unknown, { status = 200, statusText = "", headers }: ResponseInit = {}) {
    super(body, new Headers(headers));
    if (!(status >= 200 && status <= 599))
      throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    this.status = status;
    this.statusText = statusText;
  }

  static json(value: unknown, init?: ResponseInit): Response {
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(value), { ...init, headers });
  }

  static redirect(url: unknown, status = 302): Response {
    return new Response(null, { status, headers: { location: new URL(String(url)).href } });
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  clone(): Response {
    return Object.assign(new Response(contentOf(this), { headers: this.headers }), this);
  }

  [custom](_depth: number, options: object, inspect: Inspect): string {
    const { status, statusText, headers, bodyUsed, ok, redirected, url } = this;
    return `Response ${inspect({ status, statusText, headers, bodyUsed, ok, redirected, url }, options)}`;
  }
}

/** A server may send a status that the constructor refuses. */
export function received({ headers, ...head }: ResponseHead, bytes: Uint8Array | null): Response {
  const content = bytes && !WITHOUT_BODY.includes(head.status) ? new Content(() => bytes) : null;
  return Object.assign(new Response(content, { headers }), head, { type: "basic" });
}
