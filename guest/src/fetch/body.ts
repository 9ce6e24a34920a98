/** What `Request` and `Response` share: content that can be read once. */

import { encodeUtf8 } from "../host.ts";
import { notAvailable } from "../node/errors.ts";
import { bytesOf, isAnyArrayBuffer } from "../node/types.ts";
import { Blob } from "../node/web/blob.ts";
import { URLSearchParams } from "../node/web/search-params.ts";
import { TextDecoder } from "../node/web/text.ts";
import { FormData, multipart } from "./form-data.ts";
import type { Headers } from "./headers.ts";
import { BodyStream } from "./stream.ts";

/** Gives the same bytes on every call, so that clones can share it. */
export class Content {
  #bytes: Promise<Uint8Array> | undefined;

  constructor(
    private readonly load: () => Uint8Array | Promise<Uint8Array>,
    readonly type = "",
  ) {}

  static of(init: unknown): Content | null {
    if (init === null || init === undefined) return null;
    if (init instanceof Content) return init;
    if (init instanceof FormData) return Content.of(multipart(init));
    if (init instanceof Blob) return new Content(() => init.bytes(), init.type);
    if (ArrayBuffer.isView(init) || isAnyArrayBuffer(init)) {
      const copy = bytesOf(init).slice();
      return new Content(() => copy);
    }
    if (typeof init === "object" && Symbol.asyncIterator in init) {
      return new Content(async () => new Blob(await Array.fromAsync(init as AsyncIterable<unknown>)).bytes());
    }
    const text = String(init);
    const type = init instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
    return new Content(() => encodeUtf8(text), `${type};charset=UTF-8`);
  }

  bytes(): Promise<Uint8Array> {
    this.#bytes ??= Promise.resolve(this.load());
    return this.#bytes;
  }
}

/** The content of a body that is still unread, for a copy of it. */
export let contentOf: (body: Body) => Content | null;
/** Reads a body without copying it. */
export let bytesToSend: (body: Body) => Promise<Uint8Array>;

export class Body {
  #content: Content | null;
  #headers: Headers;
  #used = false;
  #stream: BodyStream | undefined;

  static {
    contentOf = (body) => {
      if (body.#used) throw new TypeError("Body is unusable: Body has already been read");
      return body.#content;
    };
    bytesToSend = async (body) => {
      const content = contentOf(body);
      body.#used = content !== null;
      return content?.bytes() ?? new Uint8Array();
    };
  }

  constructor(init: unknown, headers: Headers) {
    this.#content = Content.of(init);
    this.#headers = headers;
    if (this.#content?.type && !headers.has("content-type")) headers.set("content-type", this.#content.type);
  }

  get headers(): Headers {
    return this.#headers;
  }

  get bodyUsed(): boolean {
    return this.#used;
  }

  get body(): BodyStream | null {
    if (!this.#content) return null;
    this.#stream ??= new BodyStream(() => bytesToSend(this));
    return this.#stream;
  }

  async bytes(): Promise<Uint8Array> {
    return (await bytesToSend(this)).slice();
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  async blob(): Promise<Blob> {
    return new Blob([await bytesToSend(this)], { type: this.#headers.get("content-type") ?? "" });
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await bytesToSend(this));
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async formData(): Promise<never> {
    throw notAvailable("formData()", "Use new URLSearchParams(await response.text()).");
  }

  get [Symbol.toStringTag](): string {
    return this.constructor.name;
  }
}
