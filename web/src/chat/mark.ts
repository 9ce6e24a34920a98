import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";

const say = words({
  en: {
    marked: (sources: string) =>
      `This chat has read outside text (${sources}), so it asks before it acts. /new starts clean.`,
  },
  zh: {
    marked: (sources) => `此对话读取过外部内容（${sources}），因此操作前会先询问。发送 /new 可重新开始。`,
  },
});

const NAMED_SOURCES = 3;

/** Says that a session is marked, and by what. */
@customElement("molt-chat-mark")
export class ChatMark extends AppElement {
  @property({ attribute: false }) accessor session = "";
  readonly #marks = new Query(this, () => gateway.call("marks.session", { key: this.session }), [
    "sessions.changed",
  ]);

  render() {
    const sources = this.#marks.value?.sources.map((source) => visible(source)) ?? [];
    if (!sources.length) return nothing;
    const named = sources.slice(0, NAMED_SOURCES).join(", ") + (sources.length > NAMED_SOURCES ? ", …" : "");
    return html`<p class="small muted" title=${sources.join("\n")}>${say.marked(named)}</p>`;
  }
}
