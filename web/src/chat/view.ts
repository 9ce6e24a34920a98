import "./chat.css";
import "./composer.ts";
import "./mark.ts";
import "./settings.ts";
import "../setup/view.ts";
import "../talk/bar.ts";
import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { ref } from "lit/directives/ref.js";
import { repeat } from "lit/directives/repeat.js";
import { canvasEntries } from "../canvas/inline.ts";
import { gateway } from "../gateway/operator.ts";
import { href } from "../shell/router.ts";
import type { TalkBar } from "../talk/bar.ts";
import { AppElement } from "../ui/element.ts";
import { iconButton } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { attempt } from "../ui/toast.ts";
import type { Composer } from "./composer.ts";
import { Conversation, type Run } from "./conversation.ts";
import { entriesOf, failure, fileChip, fromUser, reply, thinking } from "./messages.ts";
import { fullKey, nameAfter, newKey, titleOf } from "./naming.ts";
import { type Unsent, unsent, withdraw } from "./outbox.ts";
import { welcome } from "./welcome.ts";

/** Within this many pixels of the end, the view follows what is added. */
const NEAR_END = 60;

const isNearEnd = ({ scrollHeight, scrollTop, clientHeight }: Element) =>
  scrollHeight - scrollTop - clientHeight < NEAR_END;

const say = words({
  en: {
    earlier: "Show earlier messages",
    latest: "Go to the latest message",
    working: "Working…",
    compacting: "Summarising earlier messages…",
    queued: "Queued",
    cancel: "Cancel",
    unsent: "Will be sent when the gateway is back",
    edit: "Edit",
    noModel: "No model is set up.",
    choose: "Choose one",
  },
  zh: {
    earlier: "显示更早的消息",
    latest: "跳到最新消息",
    working: "处理中…",
    compacting: "正在压缩较早的消息…",
    queued: "排队中",
    cancel: "取消",
    unsent: "网关恢复后将自动发送",
    edit: "编辑",
    noModel: "尚未设置模型。",
    choose: "去选择",
  },
});

@customElement("molt-chat")
export class Chat extends AppElement {
  /** A session's key; or `new`; or nothing, for the main session. */
  @property({ attribute: false }) accessor session = "";
  @state() accessor isAtEnd = true;
  /** For screen readers, which should hear a reply once and not at each word. */
  @state() accessor announcement = "";
  #conversation!: Conversation;
  #unfollow?: () => void;
  #scrollTop = 0;
  readonly #canvas = new Query(this, () => this.#loadCanvas(), ["canvas.changed", "sessions.changed"]);
  readonly #growth = new ResizeObserver(([{ target }]) => {
    if (this.isAtEnd || isNearEnd(target.closest(".scroller") ?? target)) this.#scrollToEnd();
  });

  connectedCallback() {
    super.connectedCallback();
    this.whileShown(() => this.#unfollow?.());
    this.whileShown(() => this.#growth.disconnect());
  }

  willUpdate(changed: PropertyValues) {
    if (!changed.has("session")) return;
    const key = this.session === "new" ? newKey() : fullKey(this.session);
    if (this.session === "new") location.replace(href("chat", key));
    if (key === this.#conversation?.key) return;
    this.#unfollow?.();
    this.#conversation = new Conversation(key, () => this.requestUpdate());
    this.#conversation.onReply = (text) => {
      this.announcement = text;
    };
    this.#unfollow = this.#conversation.follow();
    this.isAtEnd = true;
    this.#canvas.value = undefined;
    this.#canvas.refresh();
  }

  updated() {
    this.dispatchEvent(new CustomEvent("titled", { detail: this.#title, bubbles: true }));
  }

  get #title() {
    const { key, session } = this.#conversation;
    return titleOf(session ?? { key });
  }

  async #loadCanvas() {
    return canvasEntries(await gateway.call("canvas.get", { sessionKey: this.#conversation.key }));
  }

  get #composer() {
    return this.querySelector<Composer>("molt-composer");
  }

  readonly #watch = (scroller?: Element) => {
    this.#growth.disconnect();
    for (const element of scroller ? [scroller, ...scroller.children] : []) this.#growth.observe(element);
  };

  #scrollToEnd() {
    this.isAtEnd = true;
    const scroller = this.querySelector(".scroller");
    scroller?.scrollTo({ top: scroller.scrollHeight });
  }

  /** Only scrolling up leaves the end. The text may also have grown since the view last followed it. */
  #scrolled({ target }: Event) {
    const { scrollTop } = target as Element;
    const isNear = isNearEnd(target as Element);
    if (isNear || scrollTop < this.#scrollTop) this.isAtEnd = isNear;
    this.#scrollTop = scrollTop;
  }

  /** What the user unfolds stays under their pointer. */
  #clicked({ target }: Event) {
    if ((target as Element).closest("details:not([open]) > summary, .unfold")) this.isAtEnd = false;
  }

  #sent({ detail }: CustomEvent<string>) {
    const { key, session } = this.#conversation;
    if (!(session && "label" in session)) nameAfter(key, detail);
    this.#scrollToEnd();
  }

  #stop(run?: Run) {
    attempt(gateway.call("chat.abort", { sessionKey: this.#conversation.key, runId: run?.id }));
  }

  #drop(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") this.#composer?.attach(event.dataTransfer.files);
  }

  render() {
    const conversation = this.#conversation;
    const { key, defaults, messages, session, runs } = conversation;
    const lacksModel = defaults && !defaults.model;
    if (lacksModel && messages.length === 0) {
      return html`<molt-setup isFirstRun @ready=${() => conversation.load()}></molt-setup>`;
    }
    const settings = html`<molt-chat-settings
      .key=${key}
      .session=${session}
      .defaultModel=${defaults?.model ? `${defaults.modelProvider}/${defaults.model}` : ""}
    ></molt-chat-settings>`;
    return keyed(
      key,
      html`<div class="chat" @dragover=${this.#drop} @drop=${this.#drop}>
        <h1 class="unseen">${this.#title}</h1>
        <div class="scroller" @scroll=${this.#scrolled} ${ref(this.#watch)}>
          <div class="column" @click=${this.#clicked}>${this.#transcript()}</div>
        </div>
        <p class="unseen" role="status">${this.announcement}</p>
        <div class="dock">
          <div class="to-end" ?hidden=${this.isAtEnd}>${iconButton("down", say.latest, () => this.#scrollToEnd())}</div>
          <molt-chat-mark .session=${key}></molt-chat-mark>
          <molt-approvals .session=${key}></molt-approvals>
          ${lacksModel ? html`<p class="notice warn">${say.noModel}<a href=${href("model")}>${say.choose}</a></p>` : nothing}
          <molt-talk
            .session=${key}
            @sent=${this.#sent}
            @closed=${() => this.querySelector<HTMLElement>(".begin-talk button")?.focus()}
          ></molt-talk>
          <molt-composer
            @talk=${() => this.querySelector<TalkBar>("molt-talk")?.begin()}
            .session=${key}
            .isBusy=${runs.size > 0}
            .settings=${settings}
            @sent=${this.#sent}
            @stop=${() => this.#stop(conversation.running)}
          ></molt-composer>
        </div>
      </div>`,
    );
  }

  #transcript() {
    const conversation = this.#conversation;
    const { key, defaults, error, hasEarlier, running } = conversation;
    if (error) return failure(error);
    const entries = [...entriesOf(conversation), ...(this.#canvas.value ?? [])].sort(
      (a, b) => a.timestamp - b.timestamp,
    );
    const [runs, letters] = [[...conversation.runs.values()], unsent(key)];
    if (defaults && entries.length + runs.length + letters.length === 0) {
      return welcome((message) => this.#composer?.fill({ message }));
    }
    const earlier = html`<button class="small earlier" @click=${() => conversation.loadEarlier()}>${say.earlier}</button>`;
    return html`${hasEarlier ? earlier : nothing}
      ${repeat(
        entries,
        ({ id }) => id,
        ({ content }) => content,
      )}
      ${runs.filter((run) => run.isRunning).map((run) => this.#waiting(run))}
      ${running ? this.#live(running) : nothing}
      ${runs.filter((run) => !run.isRunning).map((run) => this.#waiting(run))}
      ${letters.map((letter) => this.#unsent(letter))}`;
  }

  #live({ isCompacting }: Run) {
    const { live } = this.#conversation;
    return html`<article class="from-agent">
      ${thinking(live.thinking)}${reply(live.reply)}
      <p class="row muted small"><span class="spinner"></span>${isCompacting ? say.compacting : say.working}</p>
    </article>`;
  }

  #waiting(run: Run) {
    if (run.message === undefined) return nothing;
    const queued = html`<p class="row muted small pending">
      <span class="badge">${say.queued}</span><button class="plain small" @click=${() => this.#stop(run)}>${say.cancel}</button>
    </p>`;
    return fromUser([{ type: "text", text: run.message }], run.isRunning ? nothing : queued);
  }

  #unsent({ letter, refusal }: Unsent) {
    const edit = () => {
      withdraw(letter);
      this.#composer?.fill(letter);
    };
    const refused = html`<p class="notice danger" role="alert">
      ${refusal}<button class="small" @click=${edit}>${say.edit}</button>
    </p>`;
    const waiting = gateway.isOnline ? nothing : html`<p class="muted small">${say.unsent}</p>`;
    const files = letter.attachments?.map(({ fileName }) => fileChip(fileName ?? ""));
    return fromUser([{ type: "text", text: letter.message }], [files, refusal ? refused : waiting]);
  }
}
