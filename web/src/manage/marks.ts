import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import type { FileMark } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { action, entry, facts, list, name, section, when } from "./parts.ts";

const say = words({
  en: {
    title: "Marked notes and files",
    none: "None. What the agent writes after reading outside text is listed here, and stays out of its prompts until you clear it.",
    after: (sources: string) => `after reading ${sources}`,
    whole: "the whole file; read it before you clear it",
    clear: "Clear mark",
    more: (count: number) => `${count} more, which “moltbot marks” lists.`,
  },
  zh: {
    title: "带标记的笔记和文件",
    none: "暂无。智能体读取外部内容后写下的文字会列在这里；在你清除标记之前，它们不会进入提示词。",
    after: (sources) => `此前读取过 ${sources}`,
    whole: "整个文件；请先阅读再清除",
    clear: "清除标记",
    more: (count) => `还有 ${count} 个，可用“moltbot marks”列出。`,
  },
});

/** The files that hold outside text, for the owner to read and clear. */
@customElement("molt-marks")
export class Marks extends AppElement {
  readonly #marks = new Query(this, () => gateway.call("marks.list", {}), ["sessions.changed"]);

  render() {
    const body = this.#marks.render(({ files, total }) => [
      list(
        files,
        ({ path, at }) => `${at} ${path}`,
        (file) => this.#file(file),
        say.none,
      ),
      total > files.length ? facts(say.more(total - files.length)) : nothing,
    ]);
    return section(say.title, body);
  }

  #file({ path, at, sources, lines }: FileMark) {
    const clear = () => gateway.call("marks.clear", { path, at }).finally(this.#marks.refresh);
    return entry(
      html`<p><code>${name(path)}</code></p>
        ${lines?.map((line) => html`<p class="small">${name(line)}</p>`)}
        ${facts(when(at), say.after(visible(sources.join(", "))), !lines && say.whole)}`,
      action(say.clear, path, clear),
    );
  }
}
