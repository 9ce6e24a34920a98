import { html } from "lit";
import { words } from "../ui/language.ts";

const say = words({
  en: {
    title: "What can I do for you?",
    promise: "I ask before I touch files outside my workspace, and you can undo what I change.",
    ideas: ["Sort my Downloads folder by type", "Remind me to stretch at 4 pm", "What can you do?"],
  },
  zh: {
    title: "有什么可以帮你？",
    promise: "动用工作区以外的文件前我会先问你，我做的更改也都可以撤销。",
    ideas: ["按类型整理我的下载文件夹", "下午四点提醒我活动一下", "你能做些什么？"],
  },
});

/** What an empty chat shows. */
export const welcome = (suggest: (message: string) => void) =>
  html`<div class="welcome">
    <img src="assets/icon.svg" alt="" width="44" height="44" />
    <h2>${say.title}</h2>
    <p class="muted">${say.promise}</p>
    <div class="row">${say.ideas.map((idea) => html`<button @click=${() => suggest(idea)}>${idea}</button>`)}</div>
  </div>`;
