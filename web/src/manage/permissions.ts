import "./marks.ts";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { actionInWords, grantInWords, reasonInWords } from "../activity/wording.ts";
import { gateway } from "../gateway/operator.ts";
import type { AuditEntry, LastingGrant } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import {
  action,
  afterTyping,
  badge,
  choice,
  entry,
  facts,
  list,
  name,
  page,
  searchBox,
  section,
  type Tone,
  when,
} from "./parts.ts";
import { sessionLinks } from "./session-links.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "What you have allowed for good, and everything that the agent has asked for.",
    grants: "Always allowed",
    noGrants:
      "Nothing yet. When you answer a question with “always”, it is listed here and you can take it back.",
    revoke: "Revoke",
    agent: (id: string) => `agent ${id}`,
    audit: "Audit log",
    search: "Search requests",
    verdict: "Decision",
    all: "All decisions",
    verdicts: { allow: "Allowed", ask: "Asked", deny: "Refused" } as Record<string, string>,
    noEntries: "Each file, site and program that the agent reaches for will be listed here.",
    noMatch: "No request matches.",
    after: (origins: string) => `after reading ${origins}`,
    older: "Show older",
  },
  zh: {
    lead: "你长期允许的操作，以及智能体发出过的每一个请求。",
    grants: "始终允许",
    noGrants: "暂无。回答询问时选择“始终允许”，该授权就会列在这里，并可随时撤销。",
    revoke: "撤销",
    agent: (id) => `智能体 ${id}`,
    audit: "审计日志",
    search: "搜索请求",
    verdict: "结果",
    all: "全部结果",
    verdicts: { allow: "已允许", ask: "已询问", deny: "已拒绝" },
    noEntries: "智能体访问的每个文件、网站和程序都会记录在这里。",
    noMatch: "没有匹配的请求。",
    after: (origins) => `此前读取过 ${origins}`,
    older: "显示更早的记录",
  },
});

const PAGE_ENTRIES = 50;
const TONES: Record<string, Tone> = { ask: "warn", deny: "danger" };

@customElement("molt-permissions")
export class Permissions extends AppElement {
  @state() accessor search = "";
  @state() accessor verdict = "";
  // A grant is stored after its answer is announced, and so before the turn ends.
  readonly #grants = new Query(this, () => gateway.call("grants.list", {}), [
    "exec.approval.resolved",
    "sessions.changed",
  ]);
  readonly #audit = new Query(this, () => this.#page());
  readonly #session = sessionLinks(this);
  readonly #searchSoon = afterTyping(this.#audit.refresh);

  #page(before?: number) {
    const filter = { search: this.search.trim() || undefined, verdict: this.verdict || undefined };
    return gateway.call("audit.list", { ...filter, before, limit: PAGE_ENTRIES });
  }

  async #showOlder() {
    const shown = this.#audit.value;
    if (!shown) return;
    const { entries, hasMore } = await this.#page(shown.entries.at(-1)?.id);
    Object.assign(shown, { entries: [...shown.entries, ...entries], hasMore });
    this.requestUpdate();
  }

  render() {
    const grants = this.#grants.render(({ grants }) =>
      list(
        grants,
        ({ id }) => id,
        (grant) => this.#grant(grant),
        say.noGrants,
      ),
    );
    return page(titles.permissions, say.lead, [
      section(say.grants, grants),
      html`<molt-marks></molt-marks>`,
      section(say.audit, this.#log()),
    ]);
  }

  #grant({ id, at, agentId, description }: LastingGrant) {
    const revoke = () => gateway.call("grants.revoke", { id }).finally(this.#grants.refresh);
    return entry(
      html`<p>${name(grantInWords(description))}</p>${facts(say.agent(agentId), when(at))}`,
      action(say.revoke, description, revoke, "danger"),
    );
  }

  #log() {
    const search = (text: string) => {
      this.search = text;
      this.#searchSoon();
    };
    const choose = (verdict: string) => {
      this.verdict = verdict;
      this.#audit.refresh();
    };
    return html`<div class="row">
        ${searchBox(say.search, this.search, search)}
        ${choice(say.verdict, { "": say.all, ...say.verdicts }, this.verdict, choose)}
      </div>
      ${this.#audit.render(({ entries, hasMore }) => [
        list(
          entries,
          ({ id }) => id,
          (entry) => request(entry, this.#session),
          this.search || this.verdict ? say.noMatch : say.noEntries,
        ),
        hasMore ? action(say.older, "", () => this.#showOlder()) : nothing,
      ])}`;
  }
}

function request(
  { at, agentId, sessionKey, label, origins, action, resource, verdict, reason }: AuditEntry,
  session: (key: string) => unknown,
) {
  const who = sessionKey ? session(sessionKey) : say.agent(agentId);
  return html`<div class="row top">
      <p class="grow">${actionInWords(action)} <code>${name(resource)}</code></p>
      ${badge(say.verdicts[verdict] ?? verdict, TONES[verdict])}
    </div>
    <p class="small ${verdict === "allow" ? "muted" : ""}">${visible(reasonInWords(reason))}</p>
    ${facts(when(at), label !== `${action} ${resource}` && name(label), who, origins.length && say.after(visible(origins.join(", "))))}`;
}
