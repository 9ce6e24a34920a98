import "./file-editor.ts";
import { html, nothing, type PropertyValues } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { gateway } from "../gateway/operator.ts";
import type { WorkspaceEntry, WorkspaceMatch } from "../gateway/protocol.d.ts";
import { go, href } from "../shell/router.ts";
import { AppElement } from "../ui/element.ts";
import { icon } from "../ui/icons.ts";
import { locale, words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { afterTyping, agentChoice, facts, list, loadAgents, name, page, searchBox, when } from "./parts.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "The agent’s workspace. What it remembers is in MEMORY.md and the memory folder.",
    workspace: "Workspace",
    path: "Path",
    search: "Search names and text",
    noMatch: "No file matches.",
    emptyFolder: "This folder is empty.",
    more: "Only the first part is shown.",
    closed: "closed by the policy",
    newName: "Name of a new file",
    create: "Create",
    line: (number: number) => `line ${number}`,
  },
  zh: {
    lead: "智能体的工作区。它的记忆保存在 MEMORY.md 和 memory 文件夹中。",
    workspace: "工作区",
    path: "路径",
    search: "搜索文件名和内容",
    noMatch: "没有匹配的文件。",
    emptyFolder: "此文件夹为空。",
    more: "仅显示前一部分。",
    closed: "策略禁止访问",
    newName: "新文件的名称",
    create: "新建",
    line: (number) => `第 ${number} 行`,
  },
});

@customElement("molt-files")
export class Files extends AppElement {
  /** The agent's id, a slash and a path, which ends in a slash for a folder. Empty for the default agent's top. */
  @property() accessor place = "";
  @state() accessor search = "";
  #chosenMatch?: WorkspaceMatch;

  readonly #agents = new Query(this, loadAgents);
  readonly #folder = new Query(this, async () => {
    const { agentId, path, isFolder } = this.#where;
    return isFolder ? gateway.call("workspace.list", { agentId, path }) : undefined;
  });
  readonly #found = new Query(this, async () => {
    const query = this.search.trim();
    return query ? gateway.call("workspace.search", { agentId: this.#where.agentId, query }) : undefined;
  });
  readonly #searchSoon = afterTyping(this.#found.refresh);

  get #where() {
    const [agentId, ...steps] = this.place.split("/");
    return { agentId: agentId || undefined, path: steps.join("/"), isFolder: !steps.at(-1) };
  }

  get #agentId() {
    return this.#where.agentId ?? this.#agents.value?.defaultId ?? "";
  }

  #href(path: string) {
    return href("files", `${this.#agentId}/${path}`);
  }

  willUpdate(changed: PropertyValues) {
    if (!this.hasUpdated || !changed.has("place")) return;
    this.search = "";
    this.#found.value = this.#folder.value = this.#folder.error = undefined;
    this.#folder.refresh();
    this.closest("main")?.focus();
  }

  render() {
    const agents = agentChoice(this.#agents.value, this.#agentId, (id) => go("files", `${id}/`));
    const body = () => [this.#crumbs(), this.#where.isFolder ? this.#browser() : this.#editor()];
    return page(titles.files, say.lead, this.#agents.render(body), keyed(this.#agentId, agents));
  }

  #crumbs() {
    const steps = this.#where.path.split("/").filter(Boolean);
    const crumb = (label: string, depth: number) =>
      depth === steps.length
        ? html`<strong aria-current="page">${name(label)}</strong>`
        : html`<a href=${this.#href([...steps.slice(0, depth), ""].join("/"))}>${name(label)}</a>
            <span class="muted" aria-hidden="true">/</span>`;
    return html`<nav class="row" aria-label=${say.path}>${[say.workspace, ...steps].map(crumb)}</nav>`;
  }

  #editor() {
    const file = { agentId: this.#agentId, path: this.#where.path };
    const line = this.#chosenMatch?.path === file.path ? this.#chosenMatch.line : undefined;
    return keyed(
      this.place,
      html`<molt-file-editor .file=${file} .line=${line ?? undefined}></molt-file-editor>`,
    );
  }

  #browser() {
    const search = (text: string) => {
      this.search = text;
      this.#searchSoon();
    };
    const create = (event: SubmitEvent) => {
      event.preventDefault();
      const typed = String(new FormData(event.target as HTMLFormElement).get("name")).trim();
      location.hash = this.#href(this.#where.path + typed);
    };
    const more = (isCut: boolean) => (isCut ? html`<p class="muted small">${say.more}</p>` : nothing);
    const found = () =>
      this.#found.render(
        (result) =>
          result && [
            list(
              result.matches,
              ({ path, line }) => `${line} ${path}`,
              (match) => this.#match(match),
              say.noMatch,
            ),
            more(result.truncated),
          ],
      );
    const folder = () =>
      this.#folder.render(
        (result) =>
          result && [
            list(
              result.entries.filter(({ name }) => name !== ".git"),
              ({ name }) => name,
              (entry) => this.#entry(entry),
              say.emptyFolder,
            ),
            more(result.truncated),
            html`<form class="row" @submit=${create}>
          <input name="name" class="grow" required pattern=".*[^\\/\\s]\\s*" autocomplete="off" aria-label=${say.newName} placeholder=${say.newName} />
          <button>${icon("plus")}${say.create}</button>
        </form>`,
          ],
      );
    return html`<div class="stack">
      <div class="row">${searchBox(say.search, this.search, search)}</div>
      ${this.search.trim() ? found() : folder()}
    </div>`;
  }

  #entry({ name: own, isFolder, size, modifiedAtMs }: WorkspaceEntry) {
    const about =
      size == null ? facts(say.closed) : facts(!isFolder && bytes(size), modifiedAtMs && when(modifiedAtMs));
    return html`<a class="file" href=${this.#href(this.#where.path + own + (isFolder ? "/" : ""))}>
      ${icon(isFolder ? "folder" : "file")}<span class="grow">${name(own)}</span>${about}
    </a>`;
  }

  #match(match: WorkspaceMatch) {
    const choose = () => {
      this.#chosenMatch = match;
    };
    return html`<a class="file" href=${this.#href(match.path)} @click=${choose}>
      ${icon("file")}
      <div class="grow">${name(match.path)}${match.text ? facts(name(match.text)) : nothing}</div>
      ${match.line ? facts(say.line(match.line)) : nothing}
    </a>`;
  }
}

function bytes(size: number) {
  const [unit, scale] = size < 1e6 ? ["kilobyte", 1e3] : ["megabyte", 1e6];
  return (Math.ceil((size / scale) * 10) / 10).toLocaleString(locale, { style: "unit", unit });
}
