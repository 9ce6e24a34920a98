import { randomId } from "../gateway/identity.ts";
import { gateway } from "../gateway/operator.ts";
import type { SessionDefaults, SessionRow } from "../gateway/protocol.d.ts";
import { words } from "../ui/language.ts";

const OURS = "web-";
const TITLE_LETTERS = 48;

const say = words({
  en: { main: "Main chat", untitled: "Untitled chat" },
  zh: { main: "主对话", untitled: "未命名对话" },
});

let defaults: SessionDefaults | null | undefined;
gateway.whenOnline(() => {
  if (gateway.status.is === "online") defaults = gateway.status.hello.snapshot.sessionDefaults;
});

export const mainKey = () => defaults?.mainSessionKey ?? "";

/** As events give it. No key means the main session. */
export function fullKey(key: string): string {
  if (!key) return mainKey();
  return (key.startsWith("agent:") ? key : `agent:${defaults?.defaultAgentId}:${key}`).toLowerCase();
}

export const newKey = () => fullKey(OURS + randomId(5));

const shortKey = (key: string) => key.replace(`agent:${defaults?.defaultAgentId}:`, "");

export function titleOf(session: SessionRow): string {
  const { key, label, displayName } = session as { key: string; label?: string; displayName?: string };
  if (key === mainKey()) return say.main;
  return label ?? displayName ?? (shortKey(key).startsWith(OURS) ? say.untitled : shortKey(key));
}

/** Names a chat that was begun here after its first message. Labels are unique, so a second try adds to it. */
export async function nameAfter(key: string, message: string) {
  if (!shortKey(key).startsWith(OURS) || message.startsWith("/")) return;
  const letters = [...new Intl.Segmenter().segment(message.slice(0, 400).replace(/\s+/g, " "))];
  const start = letters
    .slice(0, TITLE_LETTERS)
    .map(({ segment }) => segment)
    .join("");
  const patch = (label: string) => gateway.call("sessions.patch", { key, label });
  // If both fail, the next message tries again.
  await patch(start)
    .catch(() => patch(`${start} (${key.slice(-4)})`))
    .catch(() => {});
}
