import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import type { Params } from "../gateway/client.ts";
import { gateway } from "../gateway/operator.ts";
import type { SkillStatus } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { attempt, toast } from "../ui/toast.ts";
import {
  action,
  agentChoice,
  badge,
  empty,
  entry,
  facts,
  list,
  loadAgents,
  name,
  page,
  searchBox,
  section,
} from "./parts.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "Instructions that teach the agent a job. Add more with “moltbot skills install”.",
    search: "Search skills",
    noMatch: "No skill matches.",
    groups: { ready: "In use", lacking: "Not ready", off: "Switched off" },
    on: "Switch on",
    off: "Switch off",
    sources: {
      workspace: "In the workspace",
      personal: "Personal",
      managed: "Installed",
      bundled: "Built in",
      extra: "Extra folder",
    } as Record<string, string>,
    key: (variable: string) => `Key for ${variable}`,
    save: "Save key",
    saved: "The key is saved.",
    approved: "Allowed",
    unapproved: "Waits for “moltbot skills approve”",
  },
  zh: {
    lead: "教智能体完成某类工作的说明。可用“moltbot skills install”添加更多。",
    search: "搜索技能",
    noMatch: "没有匹配的技能。",
    groups: { ready: "使用中", lacking: "尚不可用", off: "已停用" },
    on: "启用",
    off: "停用",
    sources: {
      workspace: "工作区",
      personal: "个人",
      managed: "已安装",
      bundled: "内置",
      extra: "额外文件夹",
    },
    key: (variable) => `${variable} 的密钥`,
    save: "保存密钥",
    saved: "密钥已保存。",
    approved: "已允许",
    unapproved: "需运行“moltbot skills approve”批准",
  },
});

const groupOf = ({ eligible, disabled }: SkillStatus) => (disabled ? "off" : eligible ? "ready" : "lacking");

@customElement("molt-skills")
export class Skills extends AppElement {
  @state() accessor search = "";
  #agentId = "";
  readonly #agents = new Query(this, loadAgents);
  readonly #skills = new Query(this, () =>
    gateway.call("skills.status", { agentId: this.#agentId || undefined }),
  );

  #update(change: Params<"skills.update">) {
    return gateway.call("skills.update", change).finally(this.#skills.refresh);
  }

  render() {
    const choose = (id: string) => {
      this.#agentId = id;
      this.#skills.refresh();
    };
    const body = html`<div class="row">${searchBox(say.search, this.search, (search) => Object.assign(this, { search }))}</div>
      ${this.#skills.render(({ skills }) => this.#groups(skills))}`;
    return page(titles.skills, say.lead, body, agentChoice(this.#agents.value, this.#agentId, choose));
  }

  #groups(all: SkillStatus[]) {
    const wanted = this.search.trim().toLowerCase();
    const found = all.filter(({ name, description }) =>
      `${name} ${description}`.toLowerCase().includes(wanted),
    );
    if (!found.length) return empty(say.noMatch);
    return Object.entries(say.groups).map(([group, title]) => {
      const skills = found.filter((skill) => groupOf(skill) === group);
      return skills.length
        ? section(
            title,
            list(
              skills,
              ({ filePath }) => filePath,
              (skill) => this.#skill(skill),
            ),
          )
        : nothing;
    });
  }

  #skill(skill: SkillStatus) {
    const { skillKey, description, source, disabled, reason, error, primaryEnv, missing, permissions } =
      skill;
    const toggle = () => this.#update({ skillKey, enabled: disabled });
    const lacksKey = !disabled && primaryEnv && missing.env.includes(primaryEnv);
    return entry(
      html`<p><strong>${name(skill.name)}</strong> ${badge(say.sources[source] ?? source)}</p>
        <p class="small excerpt">${description}</p>
        ${reason && !disabled ? html`<p class="small failure">${error ?? reason}</p>` : nothing}
        ${permissions.map(({ text, approved }) => facts(approved ? say.approved : say.unapproved, name(text)))}
        ${lacksKey ? this.#keyForm(skillKey, primaryEnv) : nothing}`,
      error ? nothing : action(disabled ? say.on : say.off, skill.name, toggle),
    );
  }

  #keyForm(skillKey: string, variable: string) {
    const save = async (event: SubmitEvent) => {
      event.preventDefault();
      const apiKey = String(new FormData(event.target as HTMLFormElement).get("key"));
      if (await attempt(this.#update({ skillKey, apiKey }))) toast(say.saved);
    };
    const label = say.key(visible(variable));
    return html`<form class="row key" @submit=${save}>
      <input class="grow" name="key" type="password" required autocomplete="off" aria-label=${label} placeholder=${label} />
      <button>${say.save}</button>
    </form>`;
  }
}
