import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import type { GatewayError } from "../gateway/client.ts";
import { gateway, signIn } from "../gateway/operator.ts";
import { AppElement } from "../ui/element.ts";
import { words } from "../ui/language.ts";
import { preferences } from "./preferences.ts";

const say = words({
  en: {
    title: "Sign in to Moltbot",
    how: "Run this where Moltbot is installed, and open the link that it prints.",
    secret: "Or enter the gateway's token or password",
    submit: "Sign in",
    connecting: "Connecting to the gateway…",
    wrong: "That did not sign you in. A link works once, and for 15 minutes.",
    removed: "This browser is no longer signed in.",
    pairing: "This browser is new to the gateway. To let it in, run this on the gateway's machine.",
  },
  zh: {
    title: "登录 Moltbot",
    how: "在安装了 Moltbot 的电脑上运行以下命令，然后打开它显示的链接。",
    secret: "或输入网关的令牌或密码",
    submit: "登录",
    connecting: "正在连接网关…",
    wrong: "登录失败。每个链接只能使用一次，15 分钟内有效。",
    removed: "此浏览器的登录已失效。",
    pairing: "网关还不认识此浏览器。请在网关所在的电脑上运行以下命令以允许它接入。",
  },
});

@customElement("molt-sign-in")
export class SignIn extends AppElement {
  @property({ attribute: false }) accessor status = gateway.status;

  #submit(event: SubmitEvent) {
    event.preventDefault();
    signIn(String(new FormData(event.target as HTMLFormElement).get("secret")).trim());
  }

  render() {
    if (this.status.is === "connecting") return html`<p class="loading" role="status">${say.connecting}</p>`;
    const error = this.status.is === "refused" ? this.status.error : undefined;
    const code = error?.details.pairingCode;
    return html`<main class="stack">
      <img src="assets/icon.svg" alt="" width="44" height="44" />
      <h1>${say.title}</h1>
      ${error && !code ? html`<p class="notice danger" role="alert">${explain(error)}</p>` : nothing}
      <p class="muted" role="status">${code ? say.pairing : say.how}</p>
      <pre>${code ? `moltbot pairing approve ${code}` : "moltbot dashboard"}</pre>
      <form class="stack" ?hidden=${Boolean(code)} @submit=${this.#submit}>
        <label class="field">
          ${say.secret}<input name="secret" type="password" autocomplete="current-password" required />
        </label>
        <button class="primary">${say.submit}</button>
      </form>
      ${preferences()}
    </main>`;
  }
}

function explain({ details, message }: GatewayError): string {
  if (details.code === "AUTH_TOKEN_MISMATCH") return say.wrong;
  return details.code === "AUTH_DEVICE_TOKEN_MISMATCH" ? say.removed : message;
}
