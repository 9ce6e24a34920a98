import { html } from "lit";
import { customElement, property } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { gateway } from "../gateway/operator.ts";
import type { SessionRow } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { attempt } from "../ui/toast.ts";

const say = words({
  en: {
    model: "Model",
    thinking: "Thinking level",
    level: (name: string) => `Thinking: ${name}`,
    levels: {
      "": "auto",
      off: "off",
      minimal: "minimal",
      low: "low",
      medium: "medium",
      high: "high",
      xhigh: "highest",
    },
  },
  zh: {
    model: "模型",
    thinking: "思考强度",
    level: (name: string) => `思考：${name}`,
    levels: { "": "默认", off: "关闭", minimal: "最低", low: "低", medium: "中", high: "高", xhigh: "最高" },
  },
});

/** A session's model and thinking level. The empty choice is the agent's own. */
@customElement("molt-chat-settings")
export class ChatSettings extends AppElement {
  @property({ attribute: false }) accessor key = "";
  @property({ attribute: false }) accessor session: SessionRow | null | undefined;
  @property({ attribute: false }) accessor defaultModel = "";
  readonly #models = new Query(this, () => gateway.call("models.list", {}));

  render() {
    const { providerOverride, modelOverride, thinkingLevel } = (this.session ?? {}) as Record<string, string>;
    const picked = modelOverride ? `${providerOverride}/${modelOverride}` : "";
    const listed = this.#models.value?.models.map(({ provider, id }) => `${provider}/${id}`) ?? [];
    const names = new Set([this.defaultModel, ...listed, picked].filter(Boolean));
    const choice = (name: string) => (name === this.defaultModel ? "" : name);
    // A phone has little room, so the provider is named only where there are several.
    const providers = new Set([...names].map((name) => name.split("/")[0]));
    const shown = (name: string) => (providers.size > 1 ? name : name.slice(name.indexOf("/") + 1));
    const models = [...names].map((name) => [choice(name), shown(name)]);
    const levels = Object.entries(say.levels).map(([level, name]) => [level, say.level(name)]);
    return [
      this.#select("model", say.model, models, choice(picked)),
      this.#select("thinkingLevel", say.thinking, levels, thinkingLevel ?? ""),
    ];
  }

  #select(setting: "model" | "thinkingLevel", label: string, choices: string[][], chosen: string) {
    const change = async ({ target }: Event) => {
      const value = (target as HTMLSelectElement).value || null;
      if (!(await attempt(gateway.call("sessions.patch", { key: this.key, [setting]: value }))))
        this.requestUpdate();
    };
    return html`<select class="plain small" aria-label=${label} @change=${change}>
      ${choices.map(([value, name]) => html`<option value=${value} .selected=${live(value === chosen)}>${name}</option>`)}
    </select>`;
  }
}
