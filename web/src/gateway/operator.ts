// The page's connection as the owner. Only the device token is kept: a ticket or secret is forgotten once used.

import { Kept } from "../ui/storage.ts";
import { Client } from "./client.ts";
import type { ClientInfo } from "./protocol.d.ts";

const deviceToken = new Kept<string>("device-token");
let secret: string | undefined;

const named = (...names: string[]) => names.find((name) => navigator.userAgent.includes(name));

export const clientInfo: ClientInfo = {
  id: "webchat",
  version: "1",
  mode: "ui",
  platform: named("Android", "iPhone", "iPad", "Windows", "Mac", "Linux") ?? "web",
  displayName: named("Firefox", "Chrome", "Safari") ?? "Browser",
};

export const gateway = new Client(() => ({
  minProtocol: 4,
  maxProtocol: 4,
  client: clientInfo,
  role: "operator",
  scopes: ["operator.admin"],
  caps: ["tool-events"],
  auth: { token: secret, deviceToken: deviceToken.value },
}));

gateway.onStatus((status) => {
  if (status.is === "online") {
    deviceToken.value = status.hello.auth?.deviceToken ?? undefined;
    secret = undefined;
    // If this fails the connection has dropped, and the next one asks again.
    gateway.call("sessions.subscribe", {}).catch(() => {});
  } else if (status.is === "refused" && status.error.details.code === "AUTH_DEVICE_TOKEN_MISMATCH") {
    deviceToken.value = undefined;
  }
});

/** `shown` is a link's ticket, or the gateway's token or password. */
export function signIn(shown: string) {
  secret = shown;
  gateway.start();
}

/** Takes the ticket out of the address, or else connects as the device that this browser already is. */
export function signInFromLink() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) {
    history.replaceState(null, "", location.pathname);
    signIn(ticket);
  } else if (gateway.status.is === "stopped" && deviceToken.value) {
    gateway.start();
  }
}
