import "./shell.css";
import "./sidebar.ts";
import "./sign-in.ts";
import "../activity/approvals.ts";
import "../node/display.ts";
import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import { AppElement } from "../ui/element.ts";
import { icon, iconButton } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { attempt } from "../ui/toast.ts";
import { currentRoute, href, onRoute } from "./router.ts";
import { VIEWS } from "./views.ts";

const say = words({
  en: { menu: "Menu", newChat: "New chat", skip: "Skip to content", away: "Reconnecting to the gateway…" },
  zh: { menu: "菜单", newChat: "新对话", skip: "跳到正文", away: "正在重新连接网关…" },
});

@customElement("molt-app")
export class App extends AppElement {
  @state() accessor route = currentRoute();
  /** On a narrow screen, where the sidebar covers the view. */
  @state() accessor isMenuOpen = false;
  /** What the view calls itself in a `titled` event, if its row's title says too little. */
  @state() accessor heading = "";
  /** Once in, the page stays up while the connection is away. */
  #isSignedIn = false;

  get #view() {
    return VIEWS.find(({ id }) => id === this.route.view) ?? VIEWS[0];
  }

  connectedCallback() {
    super.connectedCallback();
    this.whileShown(onRoute(() => this.#show()));
    this.whileShown(
      gateway.onStatus(({ is }) => {
        if (is !== "connecting") this.#isSignedIn = is === "online";
        this.requestUpdate();
      }),
    );
    this.#show();
  }

  #show() {
    this.route = currentRoute();
    this.heading = "";
    attempt(this.#view.load());
  }

  updated() {
    document.title = `${this.heading || this.#view.title} · Moltbot`;
  }

  #titled({ detail }: CustomEvent<string>) {
    this.heading = detail;
  }

  async #setMenu(isOpen: boolean) {
    if (this.isMenuOpen === isOpen) return;
    this.isMenuOpen = isOpen;
    await this.updateComplete;
    this.querySelector<HTMLElement>(isOpen ? "molt-sidebar a" : ".top-bar button")?.focus();
  }

  render() {
    if (!this.#isSignedIn) return html`<molt-sign-in .status=${gateway.status}></molt-sign-in>`;
    return html`
      <button class="skip" @click=${() => this.querySelector("main")?.focus()}>${say.skip}</button>
      <molt-sidebar
        ?open=${this.isMenuOpen}
        .route=${this.route}
        @click=${(event: Event) => (event.target as Element).closest("a") && this.#setMenu(false)}
        @keydown=${(event: KeyboardEvent) => event.key === "Escape" && this.#setMenu(false)}
      ></molt-sidebar>
      <molt-node-notices></molt-node-notices>
      <div class="scrim" @click=${() => this.#setMenu(false)}></div>
      <div class="stage" ?inert=${this.isMenuOpen}>
        <header class="top-bar">
          ${iconButton("menu", say.menu, () => this.#setMenu(true))}
          <strong class="clip">${this.heading || "Moltbot"}</strong>
          <a class="button plain square" href=${href("chat", "new")} aria-label=${say.newChat}>${icon("edit")}</a>
        </header>
        <div role="status">${gateway.isOnline ? nothing : html`<p class="away">${say.away}</p>`}</div>
        <molt-node-canvas></molt-node-canvas>
        <main tabindex="-1" @titled=${this.#titled}>${this.#view.render(this.route.argument)}</main>
        ${this.#view.id === "chat" ? nothing : html`<molt-approvals></molt-approvals>`}
      </div>
    `;
  }
}
