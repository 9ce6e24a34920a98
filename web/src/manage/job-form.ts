import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import type { JobPayload, Schedule } from "../gateway/protocol.d.ts";
import { AppElement } from "../ui/element.ts";
import { messageOf } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { options, typedIn } from "./parts.ts";

const say = words({
  en: {
    title: "New schedule",
    kind: "What to do",
    kinds: { task: "Give the agent a task", reminder: "Send me a reminder", program: "Run a saved program" },
    texts: { task: "Task", reminder: "Reminder", program: "Path of the program" },
    timing: "Repeat",
    timings: {
      daily: "Every day",
      weekdays: "On weekdays",
      every: "At an interval",
      once: "Once",
      cron: "By a cron expression",
    },
    values: {
      daily: "Time",
      weekdays: "Time",
      every: "Minutes between runs",
      once: "Date and time",
      cron: "Expression",
    },
    zone: (zone: string) => `In the time zone ${zone}`,
    name: "Name (optional)",
    add: "Add",
    cancel: "Cancel",
  },
  zh: {
    title: "新建定时任务",
    kind: "要做什么",
    kinds: { task: "让智能体执行任务", reminder: "给我发提醒", program: "运行已保存的程序" },
    texts: { task: "任务", reminder: "提醒内容", program: "程序路径" },
    timing: "重复",
    timings: {
      daily: "每天",
      weekdays: "周一至周五",
      every: "固定间隔",
      once: "仅一次",
      cron: "按 cron 表达式",
    },
    values: { daily: "时间", weekdays: "时间", every: "间隔分钟数", once: "日期和时间", cron: "表达式" },
    zone: (zone) => `时区：${zone}`,
    name: "名称（可选）",
    add: "添加",
    cancel: "取消",
  },
});

/** A time that is typed here means the clock that the user is looking at, wherever the gateway is. */
const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;

const PAYLOADS = {
  task: (message) => ({ kind: "agentTurn", message }),
  reminder: (text) => ({ kind: "reminder", text }),
  program: (path) => ({ kind: "program", path }),
} satisfies Record<string, (text: string) => JobPayload>;

function onDays(days: string, time: string): Schedule {
  const [hour, minute] = time.split(":").map(Number);
  return { kind: "cron", expr: `${minute} ${hour} * * ${days}`, tz };
}

const timeInput = html`<input name="when" type="time" required value="08:00" />`;

const TIMINGS = {
  daily: { input: timeInput, schedule: (time) => onDays("*", time) },
  weekdays: { input: timeInput, schedule: (time) => onDays("1-5", time) },
  every: {
    input: html`<input name="when" type="number" required min="1" value="60" />`,
    schedule: (minutes) => ({ kind: "every", everyMs: Number(minutes) * 60_000 }),
  },
  once: {
    input: html`<input name="when" type="datetime-local" required />`,
    schedule: (time) => ({ kind: "at", atMs: new Date(time).getTime() }),
  },
  cron: {
    input: html`<input name="when" required placeholder="30 7 * * 1" autocomplete="off" />`,
    schedule: (expr) => ({ kind: "cron", expr, tz }),
  },
} satisfies Record<string, { input: unknown; schedule(typed: string): Schedule }>;

/** Sends `done` once the job is added or the form is cancelled. */
@customElement("molt-job-form")
export class JobForm extends AppElement {
  @state() accessor kind: keyof typeof PAYLOADS = "task";
  @state() accessor timing: keyof typeof TIMINGS = "daily";
  @state() accessor error = "";
  @state() accessor isSending = false;

  firstUpdated() {
    this.querySelector("textarea")?.focus();
  }

  async #add(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const [name, text, when] = ["name", "text", "when"].map((field) => String(form.get(field)).trim());
    this.isSending = true;
    try {
      const [schedule, payload] = [TIMINGS[this.timing].schedule(when), PAYLOADS[this.kind](text)];
      await gateway.call("cron.add", { name, schedule, payload });
      this.#finish();
    } catch (error) {
      this.error = messageOf(error);
    }
    this.isSending = false;
  }

  #clearError() {
    this.error = "";
  }

  #finish() {
    this.dispatchEvent(new Event("done"));
  }

  #select(field: "kind" | "timing", labels: Record<string, string>) {
    return html`<label class="field">
      ${say[field]}
      <select @change=${(event: Event) => Object.assign(this, { [field]: typedIn(event) })}>
        ${options(labels, this[field])}
      </select>
    </label>`;
  }

  render() {
    return html`<form class="card stack" aria-label=${say.title} @submit=${this.#add} @input=${this.#clearError}>
      <h2>${say.title}</h2>
      <div class="pair">
        ${this.#select("kind", say.kinds)}
        <label class="field">${say.name}<input name="name" autocomplete="off" /></label>
      </div>
      <label class="field">${say.texts[this.kind]}<textarea name="text" required rows="2"></textarea></label>
      <div class="pair">
        ${this.#select("timing", say.timings)}
        <label class="field">${say.values[this.timing]}${TIMINGS[this.timing].input}</label>
      </div>
      ${this.error ? html`<p class="notice danger" role="alert">${this.error}</p>` : nothing}
      <div class="row">
        <span class="grow muted small">${this.timing === "every" ? "" : say.zone(tz)}</span>
        <button type="button" @click=${this.#finish}>${say.cancel}</button>
        <button class="primary" ?disabled=${this.isSending}>${say.add}</button>
      </div>
    </form>`;
  }
}
