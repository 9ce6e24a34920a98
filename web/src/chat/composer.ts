import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { randomId } from "../gateway/identity.ts";
import type { Attachment } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { icon, iconButton } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { Kept } from "../ui/storage.ts";
import { attempt, toast } from "../ui/toast.ts";
import { fileChip } from "./messages.ts";
import { type Letter, post } from "./outbox.ts";

/** In base64 and with its text, a message then fits the gateway's frame. */
const MOST_MEGABYTES = 16;

const say = words({
  en: {
    message: "Message",
    placeholder: "Message Moltbot",
    send: "Send",
    stop: "Stop",
    attach: "Attach files",
    talk: "Talk",
    remove: "Remove",
    tooLarge: (name: string) => `${name} is too large: a message holds ${MOST_MEGABYTES} MB of files.`,
    empty: (name: string) => `${name} is empty.`,
  },
  zh: {
    message: "消息",
    placeholder: "给 Moltbot 发消息",
    send: "发送",
    stop: "停止",
    attach: "添加附件",
    talk: "语音对话",
    remove: "移除",
    tooLarge: (name: string) => `${name} 太大：每条消息的附件最多 ${MOST_MEGABYTES} MB。`,
    empty: (name: string) => `${name} 是空文件。`,
  },
});

const hasKeyboard = () => matchMedia("(pointer: fine)").matches || !matchMedia("(pointer: coarse)").matches;

/** Where a message is written. It serves one session, and fires `sent` with the text, `stop` and `talk`. */
@customElement("molt-composer")
export class Composer extends AppElement {
  @property({ attribute: false }) accessor session = "";
  @property({ attribute: false }) accessor isBusy = false;
  /** Shown beside the buttons. */
  @property({ attribute: false }) accessor settings: unknown;
  @state() accessor text = "";
  @state() accessor files: Attachment[] = [];

  get #keptText() {
    return new Kept<string>(`draft.${this.session}`, "sessionStorage");
  }

  get #keptFiles() {
    return new Kept<Attachment[]>(`draft-files.${this.session}`, "sessionStorage");
  }

  connectedCallback() {
    super.connectedCallback();
    this.text = this.#keptText.value ?? "";
    this.files = this.#keptFiles.value ?? [];
  }

  firstUpdated() {
    if (hasKeyboard()) this.focus();
  }

  focus() {
    this.querySelector("textarea")?.focus();
  }

  /** Puts a message in front of what is being written. */
  fill({ message, attachments = [] }: Pick<Letter, "message" | "attachments">) {
    this.#setText([message, this.text].filter(Boolean).join("\n\n"));
    this.#setFiles([...attachments, ...this.files]);
    this.focus();
  }

  async attach(files: Iterable<File>) {
    for (const file of [...files]) {
      const held = this.files.reduce((bytes, { content }) => bytes + content.length * 0.75, 0);
      if (file.size === 0) toast(say.empty(file.name), "danger");
      else if (held + file.size > MOST_MEGABYTES * 2 ** 20) toast(say.tooLarge(file.name), "danger");
      else {
        const content = await attempt(dataUrl(file));
        if (content)
          this.#setFiles([...this.files, { fileName: file.name, mimeType: file.type || null, content }]);
      }
    }
  }

  #setText(text: string) {
    this.text = text;
    this.#keptText.value = text || undefined;
  }

  #setFiles(files: Attachment[]) {
    this.files = files;
    this.#keptFiles.value = files.length ? files : undefined;
  }

  get #isEmpty() {
    return !this.text.trim() && this.files.length === 0;
  }

  #send(event: Event) {
    event.preventDefault();
    if (this.#isEmpty) return;
    const { session: sessionKey, text: message, files: attachments } = this;
    this.#setText("");
    this.#setFiles([]);
    post({ sessionKey, message, attachments, idempotencyKey: randomId() });
    this.dispatchEvent(new CustomEvent("sent", { detail: message.trim() || attachments[0].fileName }));
    this.focus();
  }

  #press(event: KeyboardEvent) {
    // Enter also picks an input method's candidate. Safari ends the composition first, and then reports key 229.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Enter" && !event.shiftKey && hasKeyboard()) this.#send(event);
  }

  #paste(event: ClipboardEvent) {
    // Office programs copy a picture of the text along with it.
    const { clipboardData } = event;
    if (!clipboardData?.files.length || clipboardData.types.includes("text/rtf")) return;
    event.preventDefault();
    this.attach(clipboardData.files);
  }

  #pick({ target }: Event) {
    const input = target as HTMLInputElement;
    this.attach(input.files ?? []);
    input.value = "";
  }

  render() {
    const stop = () => this.dispatchEvent(new Event("stop"));
    return html`<form @submit=${this.#send}>
      ${this.files.length ? html`<div class="row files">${this.files.map((file) => this.#file(file))}</div>` : nothing}
      <textarea
        rows="1"
        dir="auto"
        aria-label=${say.message}
        placeholder=${say.placeholder}
        .value=${live(this.text)}
        @input=${(event: Event) => this.#setText((event.target as HTMLTextAreaElement).value)}
        @keydown=${this.#press}
        @paste=${this.#paste}
      ></textarea>
      <div class="tools">
        <input type="file" multiple hidden @change=${this.#pick} />
        ${iconButton("attach", say.attach, () => this.querySelector("input")?.click())}
        <div class="grow settings">${this.settings}</div>
        <span class="begin-talk">${iconButton("microphone", say.talk, () => this.dispatchEvent(new Event("talk")))}</span>
        <button type="button" class="square stop" aria-label=${say.stop} title=${say.stop} ?hidden=${!this.isBusy} @click=${stop}>
          ${icon("stop")}
        </button>
        <button class="primary square" aria-label=${say.send} title=${say.send} ?disabled=${this.#isEmpty} ?hidden=${this.isBusy && this.#isEmpty}>
          ${icon("send")}
        </button>
      </div>
    </form>`;
  }

  #file(file: Attachment) {
    const name = file.fileName ?? "";
    const remove = () => this.#setFiles(this.files.filter((other) => other !== file));
    return html`${file.mimeType?.startsWith("image/") ? html`<img src=${file.content} alt="" />` : nothing}
      ${fileChip(name, iconButton("close", `${say.remove} ${name}`, remove))}`;
  }
}

function dataUrl(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
