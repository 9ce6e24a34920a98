import "../chat/sessions.ts";
import { html } from "lit";
import { customElement, property } from "lit/decorators.js";
import { AppElement } from "../ui/element.ts";
import { icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { preferences } from "./preferences.ts";
import { currentRoute, href } from "./router.ts";
import { VIEWS, type View } from "./views.ts";

const say = words({
  en: { newChat: "New chat", manage: "Manage" },
  zh: { newChat: "新对话", manage: "管理" },
});

@customElement("molt-sidebar")
export class Sidebar extends AppElement {
  @property({ attribute: false }) accessor route = currentRoute();

  render() {
    const { view, argument } = this.route;
    const isManaging = VIEWS.some(({ id, group }) => id === view && group === "manage");
    return html`<nav aria-label="Moltbot">
      <a class="brand" href=${href("chat")}><img src="assets/icon.svg" alt="" />Moltbot</a>
      <a class="nav-link" href=${href("chat", "new")}>${icon("edit")}${say.newChat}</a>
      ${this.#links("top")}
      <molt-sessions .current=${view === "chat" ? argument : undefined}></molt-sessions>
      <details class="manage" ?open=${isManaging}>
        <summary class="nav-link">${icon("settings")}${say.manage}</summary>
        ${this.#links("manage")}
      </details>
      ${preferences()}
    </nav>`;
  }

  #links(group: View["group"]) {
    return VIEWS.filter((view) => view.group === group).map(
      (view) =>
        html`<a class="nav-link" href=${href(view.id)} aria-current=${view.id === this.route.view ? "page" : "false"}>
          ${icon(view.icon)}${view.title}
        </a>`,
    );
  }
}
