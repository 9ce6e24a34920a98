import { html } from "lit";
import type { View } from "../shell/views.ts";
import { words } from "../ui/language.ts";

export const titles = words({
  en: {
    permissions: "Permissions",
    files: "Files and memory",
    channels: "Channels",
    devices: "Devices",
    schedules: "Schedules",
    skills: "Skills",
    spending: "Spending",
    config: "Config",
    logs: "Logs",
  },
  zh: {
    permissions: "权限",
    files: "文件与记忆",
    channels: "聊天渠道",
    devices: "设备",
    schedules: "定时任务",
    skills: "技能",
    spending: "费用",
    config: "配置",
    logs: "日志",
  },
});

const view = (
  id: keyof typeof titles,
  icon: View["icon"],
  load: View["load"],
  render: View["render"],
): View => ({
  id,
  title: titles[id],
  group: "manage",
  icon,
  load,
  render,
});

// biome-ignore format: one view a line
export const MANAGE_VIEWS = [
  view("permissions", "shield", () => import("./permissions.ts"), () => html`<molt-permissions></molt-permissions>`),
  view("files", "folder", () => import("./files.ts"), (place) => html`<molt-files .place=${place}></molt-files>`),
  view("channels", "chat", () => import("./channels.ts"), () => html`<molt-channels></molt-channels>`),
  view("devices", "device", () => import("./devices.ts"), () => html`<molt-devices></molt-devices>`),
  view("schedules", "clock", () => import("./schedules.ts"), () => html`<molt-schedules></molt-schedules>`),
  view("skills", "spark", () => import("./skills.ts"), () => html`<molt-skills></molt-skills>`),
  view("spending", "chart", () => import("./spending.ts"), () => html`<molt-spending></molt-spending>`),
  view("config", "settings", () => import("./config.ts"), () => html`<molt-config></molt-config>`),
  view("logs", "list", () => import("./logs.ts"), () => html`<molt-logs></molt-logs>`),
];
