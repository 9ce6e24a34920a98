import "./activity.css";
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import type { ChangesetDetail, FileChange } from "../gateway/protocol.d.ts";
import { confirm } from "../ui/confirm.ts";
import { AppElement } from "../ui/element.ts";
import { count, visible } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { attempt } from "../ui/toast.ts";
import { parseDiff, showDiff } from "./diff.ts";

/** A longer diff starts folded. */
const SHORT_LINES = 24;

const say = words({
  en: {
    changed: (files: number) => (files === 1 ? "Changed 1 file" : `Changed ${count(files)} files`),
    kinds: { created: "created", modified: "modified", deleted: "deleted", moved: "moved" } as Record<
      string,
      string
    >,
    more: (files: number) => `and ${count(files)} more`,
    undo: "Undo",
    redo: "Redo",
    undone: "Undone",
    interrupted: "Interrupted",
    diff: "Show the diff",
    expired: "These changes are too old to show or undo.",
    laterEdits: (paths: string) =>
      `These have been edited since: ${paths}. Going ahead overwrites those edits.`,
    overwrite: "Overwrite",
  },
  zh: {
    changed: (files: number) => `更改了 ${count(files)} 个文件`,
    kinds: { created: "新建", modified: "修改", deleted: "删除", moved: "移动" },
    more: (files: number) => `另有 ${count(files)} 个`,
    undo: "撤销",
    redo: "重做",
    undone: "已撤销",
    interrupted: "已中断",
    diff: "显示差异",
    expired: "这些更改已过期，无法查看或撤销。",
    laterEdits: (paths: string) => `以下文件后来又被编辑过：${paths}。继续将覆盖那些编辑。`,
    overwrite: "覆盖",
  },
});

/** One changeset, with its diff and the way back. Give another number to another element. */
@customElement("molt-changeset")
export class Changeset extends AppElement {
  @property({ attribute: false }) accessor number = 0;
  @state() accessor isBusy = false;
  @state() accessor isUnfolded = false;
  readonly #detail = new Query(this, () => gateway.call("changes.get", { id: this.number }));

  /** Undoing an undo is a redo. */
  async #revert(id: number) {
    if (this.isBusy) return;
    this.isBusy = true;
    const { laterEdits = [] } = (await attempt(gateway.call("changes.undo", { id }))) ?? {};
    if (
      laterEdits.length &&
      (await confirm(say.laterEdits(laterEdits.map(visible).join(", ")), say.overwrite))
    ) {
      await attempt(gateway.call("changes.undo", { id, force: true }));
    }
    await this.#detail.refresh();
    this.isBusy = false;
  }

  render() {
    return this.#detail.render((detail) =>
      detail ? this.#card(detail) : html`<p class="muted small">${say.expired}</p>`,
    );
  }

  #card({ changeset: { id, state, files, fileCount }, diff, undos }: ChangesetDetail) {
    const isUndone = undos.length % 2 === 1;
    const lines = parseDiff(diff).filter(
      ({ kind }) => kind !== "file" || fileCount > 1 || files[0].kind !== "modified",
    );
    const total = (wanted: string) => lines.filter(({ kind }) => kind === wanted).length;
    const unfold = () => {
      this.isUnfolded = true;
    };
    return html`<section class=${isUndone ? "changeset undone" : "changeset"} aria-label=${say.changed(fileCount)}>
      <header class="row">
        <strong>${say.changed(fileCount)}</strong>
        <span class="totals grow" ?hidden=${!lines.length}><ins>+${total("added")}</ins> <del>−${total("removed")}</del></span>
        <span role="status">${isUndone ? html`<span class="badge">${say.undone}</span>` : nothing}</span>
        ${
          state === "interrupted"
            ? html`<span class="badge warn">${say.interrupted}</span>`
            : html`<button class="small" aria-busy=${this.isBusy} @click=${() => this.#revert(undos.at(-1) ?? id)}>
                ${icon("undo")}${isUndone ? say.redo : say.undo}
              </button>`
        }
      </header>
      <ul class="paths">
        ${files.map(file)}
        ${fileCount > files.length ? html`<li class="muted">${say.more(fileCount - files.length)}</li>` : nothing}
      </ul>
      ${
        lines.length > SHORT_LINES && !this.isUnfolded
          ? html`<button class="plain small unfold" @click=${unfold}>${say.diff}</button>`
          : showDiff(lines)
      }
    </section>`;
  }
}

const file = ({ kind, path, from }: FileChange) =>
  html`<li><span class="muted">${say.kinds[kind]}</span><code class="grow">${visible(from ? `${from} → ${path}` : path)}</code></li>`;
