import { words } from "../ui/language.ts";
import { sign } from "./identity.ts";
import type { Challenge, Connect, HelloOk, Protocol } from "./protocol.d.ts";

export type MethodName = keyof Protocol["methods"];
export type Params<M extends MethodName> = Protocol["methods"][M]["params"];
export type Result<M extends MethodName> = Protocol["methods"][M]["result"];
export type EventName = keyof Protocol["events"];
export type Payload<E extends EventName> = Protocol["events"][E];

/** After a refusal the client waits to be started again, unless it only lacks the owner's approval. */
export type Status =
  | { is: "stopped" | "connecting" }
  | { is: "online"; hello: HelloOk }
  | { is: "refused"; error: GatewayError };

const RETRY_MS = { first: 250, most: 5000 };
const HANDSHAKE_MS = 15_000;

const say = words({
  en: { offline: "The gateway cannot be reached.", tooLarge: "That is too large to send." },
  zh: { offline: "无法连接到网关。", tooLarge: "内容过大，无法发送。" },
});

/** The gateway said no. */
export class GatewayError extends Error {
  constructor(
    message: string,
    readonly code: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

/** There is no answer, so the request may or may not have taken effect. */
export class Offline extends Error {
  message = say.offline;
}

/** A connection to the gateway that served this page. It comes back by itself when it drops. */
export class Client {
  status: Status = { is: "stopped" };
  readonly #listeners = new EventTarget();
  readonly #waiting = new Map<string, { resolve(payload: unknown): void; reject(error: Error): void }>();
  #socket?: WebSocket;
  #lastId = 0;
  #retryMs = RETRY_MS.first;
  /** While connected it waits for a silence, and otherwise for the next attempt. */
  #timer?: number;

  /** `introduce` gives each connection's `connect`, which is signed here. */
  constructor(private readonly introduce: () => Connect) {}

  get isOnline() {
    return this.status.is === "online";
  }

  start() {
    this.#setStatus({ is: "connecting" });
    this.#open();
  }

  stop() {
    this.#setStatus({ is: "stopped" });
    this.#close();
  }

  call<M extends MethodName>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.isOnline ? this.#request(method, params) : Promise.reject(new Offline());
  }

  /** Like the two below, it returns the function that ends the listening. */
  on<E extends EventName>(event: E, listener: (payload: Payload<E>) => void) {
    return this.#listen(`event:${event}`, listener);
  }

  onStatus(listener: (status: Status) => void) {
    return this.#listen("status", listener);
  }

  /** Calls `listener` now if there is a connection, and after each new one, since events were missed before it. */
  whenOnline(listener: () => void) {
    if (this.isOnline) listener();
    return this.onStatus(({ is }) => is === "online" && listener());
  }

  #listen<T>(name: string, listener: (detail: T) => void): () => void {
    const relay = (event: Event) => listener((event as CustomEvent<T>).detail);
    this.#listeners.addEventListener(name, relay);
    return () => this.#listeners.removeEventListener(name, relay);
  }

  #setStatus(status: Status) {
    this.status = status;
    this.#listeners.dispatchEvent(new CustomEvent("status", { detail: status }));
  }

  #open() {
    this.#close();
    this.#socket = new WebSocket(new URL(".", location.href).href.replace(/^http/, "ws"));
    this.#socket.onmessage = ({ data }) => this.#receive(data);
    this.#socket.onclose = () => this.#retry();
    this.#expectFrame();
  }

  #close() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    for (const { reject } of this.#waiting.values()) reject(new Offline());
    this.#waiting.clear();
  }

  #retry() {
    if (this.isOnline) this.#setStatus({ is: "connecting" });
    this.#close();
    this.#timer = window.setTimeout(() => this.#open(), this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, RETRY_MS.most);
  }

  /** A socket can die without closing, as when a phone changes networks. Missing ticks give that away. */
  #expectFrame() {
    const { status } = this;
    const patience = status.is === "online" ? status.hello.policy.tickIntervalMs * 2.5 : HANDSHAKE_MS;
    clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => this.#retry(), patience);
  }

  #receive(text: string) {
    this.#expectFrame();
    const { type, event, id, ok, payload, error } = JSON.parse(text);
    if (event === "connect.challenge") {
      this.#answer(payload);
    } else if (type === "event") {
      this.#listeners.dispatchEvent(new CustomEvent(`event:${event}`, { detail: payload }));
    } else {
      const request = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (ok) request?.resolve(payload);
      else request?.reject(new GatewayError(error.message, error.code, error.details));
    }
  }

  async #answer(challenge: Challenge) {
    const connect = this.introduce();
    try {
      const hello = await this.#request<HelloOk>("connect", { ...connect, device: sign(connect, challenge) });
      this.#retryMs = RETRY_MS.first;
      this.#setStatus({ is: "online", hello });
      this.#expectFrame();
    } catch (error) {
      if (!(error instanceof GatewayError) || error.code === "UNAVAILABLE") return;
      // Trying a wrong secret again would lock this address out.
      if (error.details.code !== "PAIRING_REQUIRED") this.#close();
      this.#setStatus({ is: "refused", error });
    }
  }

  #request<T>(method: string, params: unknown): Promise<T> {
    const id = String(++this.#lastId);
    const frame = JSON.stringify({ type: "req", id, method, params });
    // The gateway would hang up, and the sender would then try the same again.
    if (this.status.is === "online" && new Blob([frame]).size > this.status.hello.policy.maxPayload) {
      return Promise.reject(new GatewayError(say.tooLarge, "INVALID_REQUEST"));
    }
    this.#socket?.send(frame);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }
}
