import "./changeset.ts";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { gateway } from "../gateway/operator.ts";
import type { ChangesetSummary } from "../gateway/protocol.d.ts";
import { empty, page } from "../manage/parts.ts";
import { href } from "../shell/router.ts";
import { AppElement } from "../ui/element.ts";
import { dateTime, visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";

const PAGE = 20;
/** The most that `changes.list` gives. */
const MOST = 1000;

const say = words({
  en: {
    title: "Changes",
    about: "What the agent did to your files, in any chat or schedule. Each can be undone for up to 30 days.",
    none: "The agent has changed no files yet.",
    chat: "Open the chat",
    after: (origins: string) => `after reading ${origins}`,
    more: "Show older changes",
  },
  zh: {
    title: "文件更改",
    about: "智能体在所有对话和定时任务中对文件所做的更改。最长 30 天内可以撤销。",
    none: "智能体还没有更改过任何文件。",
    chat: "打开对话",
    after: (origins: string) => `此前读取过 ${origins}`,
    more: "显示更早的更改",
  },
});

@customElement("molt-changes")
export class Changes extends AppElement {
  #limit = PAGE;
  readonly #latest = new Query(this, () => gateway.call("changes.list", { limit: this.#limit }), [
    "sessions.changed",
  ]);

  #showMore() {
    this.#limit = Math.min(this.#limit + PAGE, MOST);
    this.#latest.refresh();
  }

  render() {
    const body = this.#latest.render((all) => {
      if (all.length === 0) return empty(say.none);
      // An undo shows as the state of what it undid.
      const runs = all.filter(({ undoes }) => !undoes);
      const hasMore = all.length === this.#limit && this.#limit < MOST;
      return html`${repeat(runs, ({ id }) => id, entry)}
        <button ?hidden=${!hasMore} @click=${this.#showMore}>${say.more}</button>`;
    });
    return page(say.title, say.about, body);
  }
}

const entry = ({ id, atMs, label, sessionKey, origins }: ChangesetSummary) =>
  html`<article class="stack">
    <p class="row muted small">
      <time>${dateTime(atMs)}</time>
      <code class="grow clip">${visible(label)}</code>
      ${origins.length ? html`<span>${say.after(origins.join(", "))}</span>` : nothing}
      ${sessionKey ? html`<a href=${href("chat", sessionKey)}>${say.chat}</a>` : nothing}
    </p>
    <molt-changeset .number=${id}></molt-changeset>
  </article>`;
