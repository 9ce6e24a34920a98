// Android shows a page's notifications only through a service worker, so every browser goes that way.

import { type Ability, invalid, NodeError, type Params, permission, textIn, until } from "./ability.ts";
import { screen } from "./screen.ts";

const WORKER = "assets/notifier.js";

interface UrlPolicy {
  createScriptURL(url: string): string;
}
const { trustedTypes } = window as {
  trustedTypes?: { createPolicy(name: string, rules: UrlPolicy): UrlPolicy };
};
/** The content security policy lets it be made once, so the name is taken at the start. It gives only one address. */
const policy = trustedTypes?.createPolicy("notifier", { createScriptURL: () => WORKER });

const isSupported = () => "Notification" in window && "serviceWorker" in navigator;

export const notifications: Ability = {
  commands: { "system.notify": notify },
  standing: async () => (isSupported() ? permission("notifications") : "pageOnly"),
  ask: () => Notification.requestPermission(),
};

async function notify(params: Params, signal: AbortSignal) {
  const [title, body] = [textIn(params, "title"), textIn(params, "body")];
  if (!title && !body) throw invalid("a notification needs a title or a body");
  const obstacle = await until(signal, throughSystem(title || "Moltbot", body)).catch(String);
  signal.throwIfAborted();
  if (!obstacle) return { shownIn: "system" };
  if (document.hidden) {
    const message = `the web app is in a background tab, and cannot show system notifications: ${obstacle}`;
    throw new NodeError("PERMISSION_MISSING", message);
  }
  screen.tell(title, body);
  return { shownIn: "page" };
}

/** Gives what stood in the way, if anything did. */
async function throughSystem(title: string, body: string): Promise<string | undefined> {
  if (!isSecureContext) return "they need HTTPS";
  if (!isSupported()) return "this browser has none";
  if (Notification.permission !== "granted") return "the owner has not allowed them in the browser";
  const registration = await navigator.serviceWorker.register(policy?.createScriptURL(WORKER) ?? WORKER);
  // `serviceWorker.ready` would wait for ever, since this worker controls no page.
  const starting = registration.installing ?? registration.waiting;
  while (!registration.active && starting && starting.state !== "redundant") {
    await new Promise((wake) => starting.addEventListener("statechange", wake, { once: true }));
  }
  await registration.showNotification(title, { body });
}
