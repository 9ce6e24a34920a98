// This browser as a node: a second connection, under the same device key, that offers what the user has switched on.

import { Client, type Payload, type Status } from "../gateway/client.ts";
import { ownDeviceId, randomId } from "../gateway/identity.ts";
import { clientInfo, gateway } from "../gateway/operator.ts";
import { messageOf } from "../ui/format.ts";
import { Kept } from "../ui/storage.ts";
import { type Ability, invalid, NodeError, permissions, type Standing } from "./ability.ts";
import { camera } from "./camera.ts";
import { canvas } from "./canvas.ts";
import { location } from "./location.ts";
import { notifications } from "./notifications.ts";
import { screen } from "./screen.ts";

/** These are also the gateway's names for the permissions. */
export const ABILITIES = ["camera", "location", "notifications", "canvas"] as const;
export type AbilityName = (typeof ABILITIES)[number];

type Request = Payload<"node.invoke.request">;

const TAB = randomId();
const HIDDEN_TAB = "hidden";

const switchedOff = () => new NodeError("DISABLED", "the owner has switched this off on the device");

/** Fires `change`. */
class Host extends EventTarget {
  standings: Partial<Record<AbilityName, Standing>> = {};
  readonly #abilities: Record<AbilityName, Ability> = {
    camera,
    location,
    notifications,
    canvas: canvas(() => (this.status.is === "online" ? this.status.hello.canvasHostUrl : undefined)),
  };
  readonly #lent = new Kept<AbilityName[]>("node.lent");
  readonly #name = new Kept<string>("node.name");
  readonly #token = new Kept<string>("node.token");
  /** The gateway sends commands to the tab that connected last. */
  readonly #lastTab = new Kept<string>("node.last-tab");
  readonly #running = new Map<string, { command: string; cancel: AbortController }>();
  readonly #client = new Client(() => ({
    minProtocol: 4,
    maxProtocol: 4,
    role: "node",
    ...this.#offer(),
    auth: { token: this.#ticket, deviceToken: this.#token.value },
  }));
  #ticket?: string;
  /** The offer that the connection was made with. */
  #offered?: string;
  #isServing = false;

  constructor() {
    super();
    this.#client.onStatus((status) => this.#follow(status));
    this.#client.on("node.invoke.request", (request) => this.#answer(request));
    this.#client.on("node.invoke.cancel", ({ invokeId }) => this.#running.get(invokeId)?.cancel.abort());
    permissions.addEventListener("change", () => this.refresh());
    navigator.mediaDevices?.addEventListener("devicechange", () => this.refresh());
    addEventListener("storage", ({ key }) => {
      if (key !== null && !key.includes(".node.")) return;
      if (this.#lastTab.value === HIDDEN_TAB) this.#takeOver();
      else this.refresh();
    });
    addEventListener("focus", () => this.#takeOver());
    document.addEventListener("visibilitychange", () => this.#takeOver());
  }

  get status(): Status {
    return this.#client.status;
  }

  get lent(): AbilityName[] {
    return ABILITIES.filter((name) => this.#lent.value?.includes(name));
  }

  get name(): string {
    return this.#name.value ?? `${clientInfo.platform} ${clientInfo.displayName}`;
  }

  /** Takes commands until the returned function is called. Only what draws the `screen` may call this. */
  serve(): () => void {
    const set = (isServing: boolean) => {
      this.#isServing = isServing;
      this.refresh();
    };
    set(true);
    return () => set(false);
  }

  rename(name: string) {
    this.#name.value = name.trim() || undefined;
    this.refresh();
  }

  /** The first ability pairs the node, on the word of this page's own connection as the owner. */
  async lend(name: AbilityName) {
    // Before any wait, since a browser asks only in answer to a click.
    this.ask(name);
    if (!this.#token.value) this.#ticket ??= (await gateway.call("device.pair.invite", {})).ticket;
    this.#lent.value = [...this.lent, name];
    await this.refresh();
  }

  /** The last ability takes the pairing with it. */
  async withdraw(name: AbilityName) {
    this.#lent.value = this.lent.filter((other) => other !== name);
    if (name === "canvas") screen.present(undefined);
    const isLast = this.lent.length === 0 && this.#token.value;
    if (this.lent.length === 0) this.#forget();
    await this.refresh();
    if (isLast) await gateway.call("device.token.revoke", { deviceId: ownDeviceId() ?? "", role: "node" });
  }

  /** A no is not reported from here: it shows as the ability's standing. */
  async ask(name: AbilityName) {
    if (this.standings[name] !== "prompt") return;
    await this.#abilities[name].ask?.().catch(() => {});
    await this.refresh();
  }

  /** Reads the browser's permissions again, and brings the connection into line with them and the user's choices. */
  async refresh() {
    for (const { command, cancel } of this.#running.values()) {
      if (!this.#find(command)) cancel.abort(switchedOff());
    }
    const found = ABILITIES.map(async (name) => [name, await this.#abilities[name].standing()]);
    this.standings = Object.fromEntries(await Promise.all(found));
    const offer = JSON.stringify(this.#offer());
    if (!this.#isServing || this.lent.length === 0 || !(this.#token.value ?? this.#ticket)) {
      this.#offered = undefined;
      if (this.status.is !== "refused") this.#client.stop();
    } else if (offer !== this.#offered && !this.#isBusy) {
      this.#offered = offer;
      this.#client.start();
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Connecting afresh would lose a command's answer, or spend the ticket for nothing. */
  get #isBusy() {
    return this.#running.size > 0 || (this.#ticket !== undefined && this.status.is === "connecting");
  }

  #offer() {
    const caps = this.lent.filter((name) => this.standings[name] !== "absent");
    // Without a yes or a no the gateway sends the command, and the browser asks, or we say what is wrong.
    const settled = caps.filter((name) => ["granted", "denied"].includes(this.standings[name] ?? ""));
    return {
      client: { ...clientInfo, mode: "node", displayName: this.name },
      caps,
      commands: caps.flatMap((name) => Object.keys(this.#abilities[name].commands)),
      permissions: Object.fromEntries(settled.map((name) => [name, this.standings[name] === "granted"])),
    };
  }

  #takeOver() {
    if (document.hidden) return;
    if (this.#client.isOnline && this.#lastTab.value !== TAB) this.#offered = undefined;
    this.refresh();
  }

  #follow(status: Status) {
    if (status.is === "online") {
      if (this.#ticket) this.#token.value = status.hello.auth?.deviceToken ?? undefined;
      this.#ticket = undefined;
      this.#lastTab.value = document.hidden ? HIDDEN_TAB : TAB;
      this.refresh();
    } else {
      for (const { cancel } of this.#running.values()) cancel.abort();
    }
    // Whoever revoked the node meant it, so only the user pairs it again.
    if (status.is === "refused" && status.error.details.code !== "AUTH_RATE_LIMITED") this.#forget();
    this.dispatchEvent(new Event("change"));
  }

  #forget() {
    this.#ticket = this.#offered = this.#token.value = this.#lent.value = undefined;
  }

  async #answer({ id, nodeId, command, paramsJSON }: Request) {
    const cancel = new AbortController();
    this.#running.set(id, { command, cancel });
    const outcome = await this.#perform(command, paramsJSON, cancel.signal).then(
      (payload) => ({ ok: true, payloadJSON: JSON.stringify(payload) }),
      (error) => ({
        ok: false,
        error: { code: error instanceof NodeError ? error.code : "FAILED", message: messageOf(error) },
      }),
    );
    // If this fails the connection has dropped, which the gateway reports to the caller.
    await this.#client.call("node.invoke.result", { id, nodeId, ...outcome }).catch(() => {});
    this.#running.delete(id);
    this.refresh();
  }

  async #perform(command: string, paramsJSON: Request["paramsJSON"], signal: AbortSignal) {
    const perform = this.#find(command);
    if (!perform) throw switchedOff();
    const params = JSON.parse(paramsJSON ?? "null") ?? {};
    if (typeof params !== "object" || Array.isArray(params)) throw invalid("params must be an object");
    return perform(params, signal);
  }

  #find(command: string) {
    return new Map(this.lent.flatMap((name) => Object.entries(this.#abilities[name].commands))).get(command);
  }
}

export const host = new Host();
