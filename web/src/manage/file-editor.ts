import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { GatewayError } from "../gateway/client.ts";
import { gateway } from "../gateway/operator.ts";
import { AppElement } from "../ui/element.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { Draft, editor, showLine } from "./draft.ts";
import { action } from "./parts.ts";

const say = words({
  en: {
    content: "Content",
    absent: "There is no such file yet. Saving creates it.",
    saved: "Saved.",
    deleted: "Deleted.",
    delete: "Delete",
    undo: "Undo",
    editedSince:
      "Nothing was undone, because the file has changed since. The Changes page can undo it all the same.",
  },
  zh: {
    content: "文件内容",
    absent: "此文件尚不存在，保存即可创建。",
    saved: "已保存。",
    deleted: "已删除。",
    delete: "删除",
    undo: "撤销",
    editedSince: "文件此后又被修改过，因此未撤销。如仍需撤销，请前往“文件更改”页面。",
  },
});

/** Edits one file for as long as it is on the page. */
@customElement("molt-file-editor")
export class FileEditor extends AppElement {
  @property({ attribute: false }) accessor file = { agentId: "", path: "" };
  /** The line to start at. */
  @property({ attribute: false }) accessor line: number | undefined;
  /** The changeset of the last save or deletion. */
  @state() accessor changeset: number | undefined;
  #draft = new Draft();
  #hasShownLine = false;

  readonly #stored = new Query(this, async () => {
    const { content, hash } = await gateway.call("workspace.read", this.file);
    this.#draft.follow({ text: content ?? null, hash: hash ?? undefined });
    return true;
  });

  connectedCallback() {
    this.#draft = Draft.of(`${this.file.agentId}/${this.file.path}`);
    super.connectedCallback();
  }

  updated() {
    if (!this.line || this.#hasShownLine || !this.#stored.value) return;
    this.#hasShownLine = true;
    showLine(this.querySelector("textarea"), this.line);
  }

  /** Null deletes the file. */
  async #write(text: string | null) {
    const change = {
      ...(text === null ? { delete: true } : { content: text }),
      baseHash: this.#draft.base.hash,
    };
    try {
      const { hash, changeset } = await gateway.call("workspace.write", { ...this.file, ...change });
      this.#draft.base = { text, hash: hash ?? undefined };
      if (text === null) this.#draft.reset();
      this.changeset = changeset ?? undefined;
      this.requestUpdate();
    } catch (error) {
      if (error instanceof GatewayError && error.details.code === "CONFLICT") await this.#stored.refresh();
      if (!this.#draft.rival) throw error;
    }
  }

  async #undo(id: number) {
    const { laterEdits } = await gateway.call("changes.undo", { id });
    this.changeset = undefined;
    await this.#stored.refresh();
    if (laterEdits.length) throw new Error(say.editedSince);
  }

  render() {
    const draft = this.#draft;
    const exists = draft.base.text !== null;
    return this.#stored.render(() =>
      editor(draft, {
        label: say.content,
        canSave: draft.isEdited || !exists,
        save: () => this.#write(draft.content),
        changed: () => this.requestUpdate(),
        tools: this.#tools(exists),
        remarks: exists || this.changeset ? nothing : html`<p class="notice">${say.absent}</p>`,
      }),
    );
  }

  #tools(exists: boolean) {
    const id = this.#draft.isEdited ? undefined : this.changeset;
    return html`<span class="muted small" role="status">${id ? (exists ? say.saved : say.deleted) : ""}</span>
      ${id ? action(say.undo, "", () => this.#undo(id)) : nothing}
      ${exists && !this.#draft.isEdited ? action(say.delete, "", () => this.#write(null), "danger") : nothing}`;
  }
}
