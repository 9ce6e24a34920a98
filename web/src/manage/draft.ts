// Text that is being edited. An unsaved draft outlives its view, and the browser asks before the page closes.

import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import { words } from "../ui/language.ts";
import { action, typedIn } from "./parts.ts";

const say = words({
  en: {
    conflict: "This file has changed since you began to edit it.",
    theirs: "Show it as it is now",
    gone: "It has been deleted.",
    keepMine: "Save mine over it",
    takeTheirs: "Discard mine",
    save: "Save",
    discard: "Discard",
    unsaved: "Unsaved changes",
  },
  zh: {
    conflict: "在你编辑期间，此文件已被修改。",
    theirs: "查看当前内容",
    gone: "此文件已被删除。",
    keepMine: "用我的版本覆盖",
    takeTheirs: "放弃我的修改",
    save: "保存",
    discard: "放弃修改",
    unsaved: "有未保存的修改",
  },
});

const BOM = "\ufeff";

/** A file as the gateway gave it. The text is null if there is no such file. */
export interface Version {
  text: string | null;
  hash?: string;
}

const drafts = new Map<string, Draft>();

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.isEdited)) event.preventDefault();
});

/** As a text area holds it. */
const plain = ({ text }: Version) => (text ?? "").replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");

export class Draft {
  base: Version = { text: null };
  text = "";
  /** What the file has become meanwhile, until the user has chosen between the two. */
  rival?: Version;

  /** The draft of this file, if one was left unsaved. */
  static of(key: string): Draft {
    for (const [other, draft] of drafts) if (!draft.isEdited) drafts.delete(other);
    const draft = drafts.get(key) ?? new Draft();
    drafts.set(key, draft);
    return draft;
  }

  get isEdited() {
    return this.text !== plain(this.base);
  }

  /** The text to save, with the byte order mark and line ends that the file had. */
  get content() {
    const before = this.base.text ?? "";
    const usesCrlf = before.split("\r\n").length > before.split(/(?<!\r)\n/).length;
    return (before.startsWith(BOM) ? BOM : "") + (usesCrlf ? this.text.replaceAll("\n", "\r\n") : this.text);
  }

  /** Takes note of the file as it is now, and loses no edit. */
  follow(now: Version) {
    if (!this.isEdited || plain(now) === this.text) this.reset(now);
    else if (now.text === this.base.text) Object.assign(this, { base: now, rival: undefined });
    else this.rival = now;
  }

  reset(to = this.rival ?? this.base) {
    Object.assign(this, { base: to, text: plain(to), rival: undefined });
  }
}

interface Editing {
  label: string;
  canSave: boolean;
  save(): Promise<unknown>;
  /** The draft has been typed in or reset. */
  changed(): void;
  /** Goes between the buttons and the text. */
  remarks?: unknown;
  tools?: unknown;
}

export function editor(draft: Draft, { label, canSave, save, changed, remarks, tools }: Editing) {
  const type = (event: Event) => {
    draft.text = typedIn(event);
    changed();
  };
  const discard = async () => {
    draft.reset();
    changed();
  };
  const overwrite = () => {
    Object.assign(draft, { base: draft.rival, rival: undefined });
    return save();
  };
  const saveByKeyboard = (event: KeyboardEvent) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    (event.currentTarget as Element).querySelector<HTMLElement>("button.primary")?.click();
  };
  const conflict = ({ text }: Version) =>
    html`<div class="notice warn conflict" role="alert">
      <p>${say.conflict}</p>
      ${text === null ? say.gone : html`<details><summary>${say.theirs}</summary><pre tabindex="0">${text}</pre></details>`}
      <div class="row">${action(say.keepMine, "", overwrite)}${action(say.takeTheirs, "", discard)}</div>
    </div>`;
  return html`<div class="stack" @keydown=${saveByKeyboard}>
    <div class="row">
      <fieldset ?disabled=${!canSave || !!draft.rival}>${action(say.save, "", save, "primary")}</fieldset>
      ${draft.isEdited ? action(say.discard, "", discard) : nothing}
      <span class="grow muted small">${draft.isEdited ? say.unsaved : ""}</span>
      ${tools}
    </div>
    ${draft.rival ? conflict(draft.rival) : nothing} ${remarks}
    <textarea
      class="editor"
      aria-label=${label}
      spellcheck="false"
      autocapitalize="off"
      autocomplete="off"
      .value=${live(draft.text)}
      @input=${type}
    ></textarea>
  </div>`;
}

/** Selects a line, counted from 1, and scrolls to it. */
export function showLine(area: HTMLTextAreaElement | null, line: number) {
  if (!area) return;
  const lines = area.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  // Browsers scroll to a caret when it gains the focus, but not to a selection.
  area.blur();
  area.setSelectionRange(start, start);
  area.focus();
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
}
