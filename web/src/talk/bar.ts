import "./talk.css";
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { AppElement } from "../ui/element.ts";
import { icon, iconButton } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { Call } from "./call.ts";

const say = words({
  en: {
    title: "Spoken conversation",
    phases: {
      starting: "Opening the microphone…",
      away: "Waiting for the gateway…",
      muted: "Muted",
      listening: "Listening",
      hearing: "Hearing you…",
      thinking: "Thinking…",
      speaking: "Speaking",
    },
    interrupt: "Stop the reply",
    mute: "Mute the microphone",
    end: "End",
    dismiss: "Dismiss",
    insecure:
      "Browsers give the microphone only to a page on HTTPS or localhost, and this one is on plain HTTP.",
  },
  zh: {
    title: "语音对话",
    phases: {
      starting: "正在打开麦克风…",
      away: "正在等待网关…",
      muted: "已静音",
      listening: "请讲",
      hearing: "正在听…",
      thinking: "思考中…",
      speaking: "正在回答",
    },
    interrupt: "停止回答",
    mute: "将麦克风静音",
    end: "结束",
    dismiss: "关闭",
    insecure: "浏览器只向 HTTPS 或 localhost 页面提供麦克风，而本页使用的是未加密的 HTTP。",
  },
});

/**
 * Talk mode for one session. The microphone is open only while this shows. It fires `sent` with each utterance, and
 * `closed` when the keyboard needs another place.
 */
@customElement("molt-talk")
export class TalkBar extends AppElement {
  @property({ attribute: false }) accessor session = "";
  @state() accessor call: Call | undefined;
  /** Why there is no call. */
  @state() accessor failure: string | undefined;

  connectedCallback() {
    super.connectedCallback();
    this.whileShown(() => this.call?.end());
  }

  async begin() {
    this.failure = isSecureContext ? undefined : say.insecure;
    if (this.failure) return;
    this.call ??= new Call(this.session, {
      changed: () => this.requestUpdate(),
      heard: (text) => this.dispatchEvent(new CustomEvent("sent", { detail: text })),
      failed: (message) => this.#close(message),
    });
    await this.updateComplete;
    this.querySelector<HTMLElement>(".end")?.focus();
  }

  async #close(failure?: string) {
    const hadFocus = this.contains(document.activeElement);
    this.call?.end();
    this.call = undefined;
    this.failure = failure;
    await this.updateComplete;
    if (hadFocus) this.dispatchEvent(new Event("closed"));
  }

  /** The content security policy allows no `style` attribute. */
  updated() {
    this.style.setProperty("--level", String(this.call?.level ?? 0));
  }

  render() {
    const { call, failure } = this;
    if (failure) {
      return html`<p class="notice danger" role="alert">
        ${failure}${iconButton("close", say.dismiss, () => this.#close())}
      </p>`;
    }
    if (!call) return nothing;
    const { phase, sentence, error, isMuted } = call;
    // The phase is no live region: a screen reader that spoke it would be heard, and would stop the reply.
    return html`${error ? html`<p class="notice danger" role="alert">${error}</p>` : nothing}
      <section
        class="talk" data-phase=${phase}
        aria-label=${say.title}
        @keydown=${(event: KeyboardEvent) => event.key === "Escape" && this.#close()}
      >
        <span class="orb"></span>
        <div class="grow">
          <strong>${say.phases[phase]}</strong>
          ${sentence ? html`<p class="muted small clip" dir="auto">${sentence}</p>` : nothing}
        </div>
        ${phase === "speaking" ? iconButton("stop", say.interrupt, () => call.interrupt()) : nothing}
        <button class="plain square" aria-label=${say.mute} title=${say.mute} aria-pressed=${isMuted} @click=${() => call.toggleMute()}>
          ${icon(isMuted ? "muted" : "microphone")}
        </button>
        <button class="end" @click=${() => this.#close()}>${say.end}</button>
      </section>`;
  }
}
