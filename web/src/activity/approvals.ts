import "./activity.css";
import { html, nothing } from "lit";
import { customElement, property } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { gateway } from "../gateway/operator.ts";
import type { Approval, Decision } from "../gateway/protocol.d.ts";
import { href } from "../shell/router.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { attempt } from "../ui/toast.ts";
import { detailInWords, grantInWords } from "./wording.ts";

const say = words({
  en: {
    may: (grant: string) => `May Moltbot ${grant}?`,
    mayRun: (command: string) => `May another client run ${command}?`,
    waiting: "Waiting:",
    elsewhere: "Open the chat that asks",
    answers: { "allow-once": "Allow once", "allow-always": "Always allow", deny: "Deny" },
  },
  zh: {
    may: (grant: string) => `是否允许 Moltbot ${grant}？`,
    mayRun: (command: string) => `是否允许另一个客户端运行 ${command}？`,
    waiting: "正在等待：",
    elsewhere: "打开发起请求的对话",
    answers: { "allow-once": "允许一次", "allow-always": "始终允许", deny: "拒绝" },
  },
});

/** Every question that waits, from any session: being connected makes this page somebody to ask. */
@customElement("molt-approvals")
export class Approvals extends AppElement {
  /** The session that is on the screen. */
  @property({ attribute: false }) accessor session = "";
  readonly #waiting = new Query(this, () => gateway.call("exec.approval.list", {}), [
    "exec.approval.requested",
    "exec.approval.resolved",
  ]);

  #answer(event: MouseEvent, id: string, decision: Decision) {
    // The second half of a double click would land on the next question.
    if (event.detail <= 1) attempt(gateway.call("exec.approval.resolve", { id, decision }));
  }

  render() {
    return repeat(
      this.#waiting.value ?? [],
      ({ id }) => id,
      (approval) => this.#card(approval),
    );
  }

  #card({ id, request: { question, command = "", cwd, sessionKey, allowedDecisions = [] } }: Approval) {
    const title = question ? say.may(visible(grantInWords(question.grant))) : say.mayRun(visible(command));
    const button = (decision: Decision) =>
      html`<button
        class=${decision === "allow-once" ? "primary" : ""}
        @click=${(event: MouseEvent) => this.#answer(event, id, decision)}
      >${say.answers[decision]}</button>`;
    return html`<section class="approval" aria-label=${title}>
      <h2>${icon("shield")}<span class="grow" role="alert">${title}</span></h2>
      <p>${visible(question ? detailInWords(question.detail) : (cwd ?? ""))}</p>
      ${question?.shown?.length ? html`<pre>${question.shown.map(visible).join("\n")}</pre>` : nothing}
      <p class="muted small">
        ${question ? html`${say.waiting} <code>${visible(question.label)}</code>` : nothing}
        ${sessionKey && sessionKey !== this.session ? html`<a href=${href("chat", sessionKey)}>${say.elsewhere}</a>` : nothing}
      </p>
      <div class="row">${allowedDecisions.map(button)}</div>
    </section>`;
  }
}
