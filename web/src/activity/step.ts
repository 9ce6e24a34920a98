import "./activity.css";
import "./changeset.ts";
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { until } from "lit/directives/until.js";
import { codeBlock } from "../chat/code.ts";
import { blocksOf, type Message, type ToolCall, textOf } from "../chat/transcript.ts";
import { gateway } from "../gateway/operator.ts";
import type { Touch } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { messageOf, visible } from "../ui/format.ts";
import { type IconName, icon } from "../ui/icons.ts";
import { words } from "../ui/language.ts";
import { actionInWords } from "./wording.ts";

const say = words({
  en: {
    tools: {
      run: "Run a program",
      exec: "Run",
      read: "Read",
      write: "Write",
      edit: "Edit",
      multi_edit: "Edit",
      web_fetch: "Fetch",
      web_search: "Search the web",
      memory_search: "Search memory",
      canvas: "Canvas",
      cron: "Schedules",
    } as Record<string, string>,
    verdicts: { ask: "asked you", deny: "denied" } as Record<string, string>,
    program: "Program",
    input: "Input",
    output: "Output",
    touched: "What it touched",
    failed: "Failed",
    unfinished: "Not finished",
    running: "Running",
  },
  zh: {
    tools: {
      run: "运行程序",
      exec: "执行",
      read: "读取",
      write: "写入",
      edit: "编辑",
      multi_edit: "编辑",
      web_fetch: "获取网页",
      web_search: "搜索网页",
      memory_search: "搜索记忆",
      canvas: "画布",
      cron: "定时任务",
    },
    verdicts: { ask: "已询问你", deny: "已拒绝" },
    program: "程序",
    input: "输入",
    output: "输出",
    touched: "访问了什么",
    failed: "失败",
    unfinished: "未完成",
    running: "运行中",
  },
});

const ICONS: Record<string, IconName> = {
  run: "code",
  exec: "code",
  read: "file",
  write: "edit",
  edit: "edit",
  multi_edit: "edit",
  cron: "clock",
  canvas: "image",
  web_search: "search",
  memory_search: "search",
};

/** The arguments that say most about a call, the best first. */
const SUBJECTS = ["path", "file_path", "command", "url", "query", "action", "id"];

/** One tool call: folded to a line, apart from its changes to files. */
@customElement("molt-step")
export class Step extends AppElement {
  @property({ attribute: false }) accessor session = "";
  @property({ attribute: false }) accessor call!: ToolCall;
  @property({ attribute: false }) accessor result: Message | undefined;
  @property({ attribute: false }) accessor startedAt = 0;
  /** Whether a result may still come. */
  @property({ attribute: false }) accessor isLive = false;
  @state() accessor isOpen = false;
  #touched?: Promise<unknown>;

  #toggle({ target }: Event) {
    this.isOpen = (target as HTMLDetailsElement).open;
    this.#touched = undefined;
  }

  render() {
    const { name, arguments: args } = unwrapped(this.call);
    const subject = SUBJECTS.map((key) => args?.[key]).find((value) => typeof value === "string");
    const changeset = this.result?.details?.changeset;
    return html`<details @toggle=${this.#toggle}>
        <summary>
          ${icon(Object.hasOwn(ICONS, name) ? ICONS[name] : "spark")}
          <span>${Object.hasOwn(say.tools, name) ? say.tools[name] : visible(name)}</span>
          <code class="clip grow">${visible(subject?.slice(0, 200) ?? "")}</code>
          ${this.#status()}
        </summary>
        ${this.isOpen ? this.#body() : nothing}
      </details>
      ${changeset ? html`<molt-changeset .number=${changeset}></molt-changeset>` : nothing}`;
  }

  #status() {
    if (this.result)
      return this.result.isError ? html`<span class="badge danger">${say.failed}</span>` : nothing;
    if (this.isLive) return html`<span class="spinner" role="img" aria-label=${say.running}></span>`;
    return html`<span class="badge">${say.unfinished}</span>`;
  }

  #body() {
    const { code, ...rest } = this.call.arguments ?? {};
    return html`<div class="stack">
      ${code ? codeBlock(String(code).trim(), say.program) : nothing}
      ${Object.keys(rest).length ? codeBlock(JSON.stringify(rest, null, 2), say.input) : nothing}
      ${this.result ? this.#outcome(this.result) : nothing}
    </div>`;
  }

  #outcome(result: Message) {
    const span = { sessionKey: this.session, fromMs: this.startedAt, toMs: result.timestamp };
    // Calls that ran together share the span, and are told apart only by their tools.
    const isOurs = ({ label }: Touch) => this.call.name === "tool_call" || label.startsWith(this.call.name);
    this.#touched ??= gateway
      .call("chat.touched", span)
      .then((all) => touches(all.filter(isOurs)), messageOf);
    const images = blocksOf(result).filter((block) => block.type === "image");
    return html`${codeBlock(textOf(result), say.output)}
      ${images.map(({ mimeType, data }) => html`<img class="attached" src="data:${mimeType};base64,${data}" alt=${say.output} />`)}
      ${until(this.#touched)}`;
  }
}

/** The rarely used tools are reached through `tool_call`, which says nothing to the user. */
function unwrapped(call: ToolCall): ToolCall {
  const { id, args } = call.arguments ?? {};
  if (call.name !== "tool_call" || typeof id !== "string") return call;
  return { ...call, name: id, arguments: args as ToolCall["arguments"] };
}

function touches(all: Touch[]) {
  // A question is followed by its answer, which is the one that counts.
  const last = new Map(all.map((touch) => [`${touch.action} ${touch.resource}`, touch]));
  const row = ({ action, resource, verdict, reason }: Touch) =>
    html`<li title=${reason}>
      <span class="muted">${actionInWords(action)}</span><code class="grow">${visible(resource)}</code>
      ${verdict === "allow" ? nothing : html`<span class="badge warn">${say.verdicts[verdict]}</span>`}
    </li>`;
  if (last.size === 0) return nothing;
  return html`<figure class="code">
    <figcaption>${say.touched}</figcaption>
    <ul class="paths">${[...last.values()].map(row)}</ul>
  </figure>`;
}
