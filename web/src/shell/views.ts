import { html } from "lit";
import { MANAGE_VIEWS } from "../manage/views.ts";
import type { IconName } from "../ui/icons.ts";
import { words } from "../ui/language.ts";

export interface View {
  /** Its place in the address. */
  id: string;
  title: string;
  icon: IconName;
  /** Where the sidebar lists it, if it does. */
  group?: "top" | "manage";
  /** Fetches its code, the first time that it is shown. */
  load(): Promise<unknown>;
  render(argument: string): unknown;
}

export const VIEWS: View[] = [
  {
    id: "chat",
    title: words({ en: "Chat", zh: "对话" }),
    icon: "chat",
    load: () => import("../chat/view.ts"),
    render: (session) => html`<molt-chat .session=${session}></molt-chat>`,
  },
  {
    id: "changes",
    title: words({ en: "Changes", zh: "文件更改" }),
    icon: "undo",
    group: "top",
    load: () => import("../activity/view.ts"),
    render: () => html`<molt-changes></molt-changes>`,
  },
  {
    id: "device",
    title: words({ en: "This device", zh: "本设备" }),
    icon: "device",
    group: "top",
    load: () => import("../node/view.ts"),
    render: () => html`<molt-this-device></molt-this-device>`,
  },
  {
    id: "model",
    title: words({ en: "Model", zh: "模型" }),
    icon: "model",
    group: "manage",
    load: () => import("../setup/view.ts"),
    render: () => html`<molt-setup></molt-setup>`,
  },
  ...MANAGE_VIEWS,
];
