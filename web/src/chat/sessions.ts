import "./sessions.css";
import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { gateway } from "../gateway/operator.ts";
import type { SessionMatch, SessionRow } from "../gateway/protocol.d.ts";
import { go, href } from "../shell/router.ts";
import { confirm } from "../ui/confirm.ts";
import { AppElement } from "../ui/element.ts";
import { icon, iconButton } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { attempt } from "../ui/toast.ts";
import { fullKey, iconOf, mainKey, titleOf } from "./naming.ts";

/** Search finds the rest. */
const LISTED = 100;
const TYPING_MS = 200;

const say = words({
  en: {
    chats: "Chats",
    search: "Search chats",
    none: "No chat matches.",
    remove: "Delete",
    sure: (title: string) => `Delete “${title}”? Its changes to files stay.`,
  },
  zh: {
    chats: "对话列表",
    search: "搜索对话",
    none: "没有匹配的对话。",
    remove: "删除",
    sure: (title: string) => `删除“${title}”？它对文件的更改会保留。`,
  },
});

@customElement("molt-sessions")
export class Sessions extends AppElement {
  /** The route's argument, if a chat is shown. */
  @property({ attribute: false }) accessor current: string | undefined;
  readonly #found = new Query(this, () => this.#find(), ["sessions.changed"]);
  #query = "";
  #pause?: number;

  async #find(): Promise<SessionMatch[]> {
    if (this.#query) return gateway.call("sessions.search", { query: this.#query });
    const { sessions } = await gateway.call("sessions.list", { limit: LISTED });
    const others = sessions.filter(({ key }) => key !== mainKey());
    return [{ key: mainKey(), kind: "direct" }, ...others].map((session) => ({ session }));
  }

  #type({ target }: Event) {
    this.#query = (target as HTMLInputElement).value.trim();
    clearTimeout(this.#pause);
    this.#pause = window.setTimeout(this.#found.refresh, TYPING_MS);
  }

  #isCurrent({ key }: SessionRow) {
    return this.current !== undefined && fullKey(this.current) === key;
  }

  async #remove(session: SessionRow) {
    if (!(await confirm(say.sure(titleOf(session)), say.remove))) return;
    if ((await attempt(gateway.call("sessions.delete", { key: session.key }))) && this.#isCurrent(session))
      go("chat");
  }

  render() {
    return html`<label class="search">
        ${icon("search")}<input type="search" aria-label=${say.search} placeholder=${say.search} @input=${this.#type} />
      </label>
      ${this.#found.render((matches) =>
        matches.length
          ? html`<ul aria-label=${say.chats}>${repeat(
              matches,
              ({ session }) => session.key,
              (match) => this.#row(match),
            )}</ul>`
          : html`<p class="empty" role="status">${say.none}</p>`,
      )}`;
  }

  #row({ session, excerpt }: SessionMatch) {
    const title = titleOf(session);
    return html`<li>
      <a class="nav-link" href=${href("chat", session.key)} aria-current=${this.#isCurrent(session) ? "page" : "false"}>
        ${icon(iconOf(session.key))}<span class="clip" title=${title}>${title}</span>
        ${excerpt ? html`<span class="clip muted small">${excerpt}</span>` : nothing}
      </a>
      ${session.key === mainKey() ? nothing : iconButton("trash", `${say.remove} ${title}`, () => this.#remove(session))}
    </li>`;
  }
}
