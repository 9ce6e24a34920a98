import { randomId } from "../gateway/identity.ts";
import { gateway } from "../gateway/operator.ts";
import type { SessionDefaults, SessionRow } from "../gateway/protocol.d.ts";
import type { IconName } from "../ui/icons.ts";
import { words } from "../ui/language.ts";

const OURS = "web-";
const TITLE_LETTERS = 48;

const say = words({
  en: {
    main: "Main chat",
    untitled: "Untitled chat",
    heartbeat: "Heartbeat",
    boot: "Start-up tasks",
    job: "Scheduled job",
    hook: "Webhook",
    subagent: "Sub-agent",
    editor: "Editor chat",
  },
  zh: {
    main: "主对话",
    untitled: "未命名对话",
    heartbeat: "心跳检查",
    boot: "启动任务",
    job: "定时任务",
    hook: "Webhook",
    subagent: "子智能体",
    editor: "编辑器对话",
  },
});

/** By the start of its key: a session's icon, and its title if it has no name. */
const KINDS: [start: string, icon: IconName, title: string][] = [
  [OURS, "chat", say.untitled],
  ["cron:heartbeat", "clock", say.heartbeat],
  ["cron:boot", "clock", say.boot],
  ["cron:", "clock", say.job],
  ["hook:", "bolt", say.hook],
  ["subagent:", "spark", say.subagent],
  ["acp:", "code", say.editor],
];
const IN_CHAT_APP = /^([^:]+):(?:[^:]+:)?(?:direct|group|channel):(.+)/;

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

const nameIn = (key: string) => key.replace(/^agent:[^:]+:/, "");
const kindOf = (key: string) => KINDS.find(([start]) => nameIn(key).startsWith(start));

export function titleOf(session: Pick<SessionRow, "key">): string {
  const { key, label, displayName, subject } = session as { key: string } & Record<
    string,
    string | undefined
  >;
  if (key === mainKey()) return say.main;
  const [, app, chat] = IN_CHAT_APP.exec(nameIn(key)) ?? [];
  // A stranger chooses the subject of a chat, and must not pass it off as one of the owner's.
  const derived = app ? `${app[0].toUpperCase()}${app.slice(1)} · ${subject || chat}` : subject;
  return label || displayName || derived || kindOf(key)?.[2] || shortKey(key);
}

export const iconOf = (key: string): IconName =>
  kindOf(key)?.[1] ?? (IN_CHAT_APP.test(nameIn(key)) ? "people" : "chat");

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
