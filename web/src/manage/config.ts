import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import type { ConfigGetResult, ConfigIssue, ConfigValidateResult } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { toast } from "../ui/toast.ts";
import { Draft, editor, showLine } from "./draft.ts";
import { action, afterTyping, badge, facts, name, page, type Tone } from "./parts.ts";
import { titles } from "./views.ts";

const MASK = "__OPENCLAW_REDACTED__";

const say = words({
  en: {
    lead: "All settings, in JSON5. They are checked as you type, and only a config that loads is saved.",
    masks: `Secrets show as ${MASK}. Leave one as it is to keep the secret, or type over it.`,
    text: "Config file",
    valid: "Valid",
    invalid: "Not valid",
    saved: "Saved and in force.",
    restart: (keys: string) => `The gateway must be restarted for: ${keys}`,
    unreadable:
      "The file cannot be parsed, so its secrets cannot be masked. Mend it in an editor on the gateway’s machine.",
    line: (number: number) => `Line ${number}`,
  },
  zh: {
    lead: "全部设置，格式为 JSON5。输入时即时校验，只有能正常加载的配置才会保存。",
    masks: `密钥显示为 ${MASK}。保持原样即保留原值，也可以直接改写。`,
    text: "配置文件",
    valid: "有效",
    invalid: "无效",
    saved: "已保存并生效。",
    restart: (keys) => `以下设置需重启网关才能生效：${keys}`,
    unreadable: "文件无法解析，因此无法隐藏其中的密钥。请在网关所在的机器上用编辑器修正。",
    line: (number) => `第 ${number} 行`,
  },
});

@customElement("molt-config")
export class Config extends AppElement {
  @state() accessor verdict: ConfigValidateResult | undefined;
  readonly #draft = Draft.of("config");
  readonly #checkSoon = afterTyping(() => this.#check());

  readonly #file = new Query(this, async () => {
    const file = await gateway.call("config.get", {});
    this.#draft.follow({ text: file.raw ?? "{\n}\n", hash: file.hash });
    await this.#check();
    return file;
  });

  async #check() {
    const raw = this.#draft.content;
    const verdict = await gateway.call("config.validate", { raw }).catch(() => undefined);
    if (raw === this.#draft.content) this.verdict = verdict;
  }

  async #save() {
    const raw = this.#draft.content;
    try {
      const { hash } = await gateway.call("config.apply", { raw, baseHash: this.#draft.base.hash });
      // The draft then counts as saved, and a secret that was typed comes back masked.
      this.#draft.base = { text: raw, hash };
      await this.#file.refresh();
      toast(say.saved);
    } catch (error) {
      await this.#file.refresh();
      if (!this.#draft.rival) throw error;
    }
  }

  render() {
    return page(
      titles.config,
      say.lead,
      this.#file.render((file) => this.#editor(file)),
    );
  }

  #editor({ path, exists, raw, issues }: ConfigGetResult) {
    if (exists && raw == null) {
      return html`<p class="notice warn">${say.unreadable}</p>
        ${issues.map(({ message }) => html`<p class="notice danger">${message}</p>`)}`;
    }
    const isValid = !this.verdict?.issues.length;
    const changed = () => {
      this.requestUpdate();
      this.#checkSoon();
    };
    return html`${editor(this.#draft, {
      label: say.text,
      canSave: this.#draft.isEdited && isValid,
      save: () => this.#save(),
      changed,
      tools: this.verdict && (isValid ? badge(say.valid, "good") : badge(say.invalid, "danger")),
    })}
      <div class="stack remarks" role="status">${this.verdict ? this.#remarks(path, this.verdict) : nothing}</div>
      <div>${facts(say.masks)}${facts(name(path))}</div>`;
  }

  #remarks(file: string, { issues, warnings, restartNeeded }: ConfigValidateResult) {
    const remark =
      (tone: Tone) =>
      ({ message }: ConfigIssue) => {
        const [, line, text = message] =
          (message.startsWith(file) && /^(?::(\d+))?: (.*)/s.exec(message.slice(file.length))) || [];
        const show = async () => showLine(this.querySelector("textarea"), Number(line));
        return html`<p class="notice ${tone}"><span>${text}</span>${line ? action(say.line(Number(line)), "", show) : nothing}</p>`;
      };
    return [
      issues.map(remark("danger")),
      warnings.map(remark("warn")),
      restartNeeded.length ? html`<p class="notice">${say.restart(restartNeeded.join(", "))}</p>` : nothing,
    ];
  }
}
