import { html, nothing, svg } from "lit";
import { customElement, state } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import type { UsageResult, UsageSum } from "../gateway/protocol.d.ts";
import { href } from "../shell/router.ts";
import { AppElement } from "../ui/element.ts";
import { count } from "../ui/format.ts";
import { locale, words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { choice, empty, facts, name, page, section } from "./parts.ts";
import { sessionLinks } from "./session-links.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "What model calls have cost. Once a day’s budget is spent, no more calls are made that day.",
    period: "Period",
    periods: { 7: "7 days", 30: "30 days", 90: "90 days" },
    measure: "Measure",
    measures: { costUsd: "Cost", tokens: "Tokens" },
    today: "Today",
    of: { costUsd: (limit: string) => `of ${limit}`, tokens: (limit: string) => `of ${limit} tokens` },
    total: "In this period",
    totals: (calls: string, tokens: string) =>
      `${calls} ${calls === "1" ? "call" : "calls"} · ${tokens} tokens`,
    byDay: "By day",
    budget: (limit: string) => `Daily budget: ${limit}`,
    above: " (far above the chart)",
    change: "Change the budget",
    table: "Show as a table",
    nothing: "No model has been called in this period.",
    columns: { days: "Day", models: "Model", sessions: "Session", jobs: "Kind of call" },
    where: "Where it went",
    calls: "Calls",
    jobs: {
      chat: "Chat",
      subagent: "Sub-agents",
      compaction: "Compaction",
      "memory-flush": "Saving notes",
      embedding: "Memory search",
    } as Record<string, string>,
    unpriced: (model: string) =>
      `${model} has no price, so its calls do not count against the budget in dollars.`,
    estimated: (calls: number) => `Calls with estimated counts, on the high side: ${calls}.`,
  },
  zh: {
    lead: "模型调用产生的费用。当天预算用完后，当天不再发起调用。",
    period: "时间范围",
    periods: { 7: "7 天", 30: "30 天", 90: "90 天" },
    measure: "指标",
    measures: { costUsd: "费用", tokens: "Token" },
    today: "今天",
    of: { costUsd: (limit) => `/ ${limit}`, tokens: (limit) => `/ ${limit} token` },
    total: "本期合计",
    totals: (calls, tokens) => `${calls} 次调用 · ${tokens} token`,
    byDay: "每日用量",
    budget: (limit) => `每日预算：${limit}`,
    above: "（远高于图表范围）",
    change: "修改预算",
    table: "以表格显示",
    nothing: "这段时间内没有调用过模型。",
    columns: { days: "日期", models: "模型", sessions: "会话", jobs: "调用类型" },
    where: "用量明细",
    calls: "调用",
    jobs: {
      chat: "对话",
      subagent: "子智能体",
      compaction: "上下文压缩",
      "memory-flush": "保存笔记",
      embedding: "记忆搜索",
    },
    unpriced: (model) => `${model} 未设置价格，其调用不计入美元预算。`,
    estimated: (calls) => `有 ${calls} 次调用的用量为偏高的估算值。`,
  },
});

type Measure = keyof typeof say.measures;

const DAY_MS = 86_400_000;
const ROWS_SHOWN = 10;
/** A budget this many times the highest bar would flatten them all. */
const MOST_HEADROOM = 8;
/** A call must fit into what is left, so spending stops a little short of the budget. */
const NEARLY_SPENT = 0.9;

const FORMATS: Record<Measure, (amount: number) => string> = {
  costUsd: (amount) =>
    amount.toLocaleString(locale, {
      style: "currency",
      currency: "USD",
      currencyDisplay: "narrowSymbol",
      maximumFractionDigits: amount < 0.1 ? 4 : 2,
    }),
  tokens: (amount) => amount.toLocaleString(locale, { notation: "compact" }),
};

const limitOf = (report: UsageResult, measure: Measure) =>
  measure === "costUsd" ? report.dailyUsd : report.dailyTokens;
const sum = (rows: UsageSum[], field: Exclude<keyof UsageSum, "name">) =>
  rows.reduce((total, row) => total + row[field], 0);
const shortDate = (day: string) =>
  new Date(day).toLocaleDateString(locale, { month: "short", day: "numeric", timeZone: "UTC" });

@customElement("molt-spending")
export class Spending extends AppElement {
  @state() accessor measure: Measure = "costUsd";
  #days = "30";
  readonly #session = sessionLinks(this);
  readonly #report = new Query(this, () => gateway.call("usage.report", { days: Number(this.#days) }));

  render() {
    const choose = (days: string) => {
      this.#days = days;
      this.#report.refresh();
    };
    const body = this.#report.render((report) => [
      summary(report),
      report.days.length ? this.#details(report) : empty(say.nothing),
    ]);
    return page(titles.spending, say.lead, body, choice(say.period, say.periods, this.#days, choose));
  }

  #details(report: UsageResult) {
    const { days, models, sessions, jobs } = report;
    const estimated = sum(days, "estimatedCalls");
    return html`
      ${models.map((model) => (model.unpricedCalls ? html`<p class="notice warn">${say.unpriced(model.name)}</p>` : nothing))}
      <section class="card stack" aria-label=${say.byDay}>
        <div class="row">
          <h2 class="grow">${say.byDay}</h2>
          ${choice(say.measure, say.measures, this.measure, (measure) => Object.assign(this, { measure }))}
        </div>
        ${chart(report, this.measure)}
        <details><summary class="muted small">${say.table}</summary>${table(say.columns.days, days, shortDate)}</details>
      </section>
      ${section(
        say.where,
        [
          table(say.columns.models, models.slice(0, ROWS_SHOWN), name),
          table(say.columns.sessions, sessions.slice(0, ROWS_SHOWN), this.#session),
          table(say.columns.jobs, jobs, (job) => say.jobs[job] ?? job),
        ].map((one) => html`<div class="card sums">${one}</div>`),
      )}
      ${estimated ? facts(say.estimated(estimated)) : nothing}
    `;
  }
}

function summary(report: UsageResult) {
  const today = report.days.filter((day) => day.name === report.today);
  const gauge = (measure: Measure) => {
    const [spent, limit] = [sum(today, measure), limitOf(report, measure)];
    if (limit == null) return nothing;
    return html`<p><span class="figure">${FORMATS[measure](spent)}</span> <span class="muted">${say.of[measure](FORMATS[measure](limit))}</span></p>
      <progress class=${spent >= limit * NEARLY_SPENT ? "spent" : ""} aria-label=${say.measures[measure]} max=${limit} value=${spent}></progress>`;
  };
  return html`<div class="pair">
    <section class="card" aria-label=${say.today}>
      <div class="row small"><span class="grow muted">${say.today}</span><a href=${href("config")}>${say.change}</a></div>
      ${gauge("costUsd")}${gauge("tokens")}
    </section>
    <section class="card" aria-label=${say.total}>
      ${facts(say.total)}
      <p class="figure">${FORMATS.costUsd(sum(report.days, "costUsd"))}</p>
      ${facts(say.totals(count(sum(report.days, "calls")), FORMATS.tokens(sum(report.days, "tokens"))))}
    </section>
  </div>`;
}

/** It is laid out in percentages, so that its text keeps its size on a phone. */
function chart(report: UsageResult, measure: Measure) {
  const [format, limit] = [FORMATS[measure], limitOf(report, measure)];
  const amounts = new Map(report.days.map((day) => [day.name, day[measure]]));
  const [first, last] = [report.since, report.today].map(Date.parse);
  const days = Array.from({ length: (last - first) / DAY_MS + 1 }, (_, index) =>
    new Date(first + index * DAY_MS).toISOString().slice(0, 10),
  );
  const peak = Math.max(...amounts.values());
  const showsLimit = limit != null && (limit <= peak * MOST_HEADROOM || !peak);
  const top = Math.max(peak, showsLimit ? limit : 0) || 1;
  const y = (amount: number) => `${100 - (amount / top) * 100}%`;

  const bar = (day: string, index: number) => {
    const [amount, width] = [amounts.get(day) ?? 0, 100 / days.length];
    const isSpent = limit != null && amount >= limit * NEARLY_SPENT;
    return svg`<rect class=${isSpent ? "spent" : ""} rx="2" x="${(index + 0.15) * width}%" width="${width * 0.7}%"
      y=${y(amount)} height="${(amount / top) * 100}%"><title>${shortDate(day)}: ${format(amount)}</title></rect>`;
  };
  const rule = (amount: number, kind: string) =>
    svg`<line class=${kind} x2="100%" y1=${y(amount)} y2=${y(amount)}></line>`;
  const ticks = [top, top / 2, 0];
  return html`<figure class="chart">
    <div class="scale" aria-hidden="true">${ticks.map((amount) => html`<span>${format(amount)}</span>`)}</div>
    <svg role="img" aria-label="${say.byDay}: ${say.measures[measure]}">
      ${ticks.map((amount) => rule(amount, "grid"))}${days.map(bar)}${showsLimit ? rule(limit, "limit") : nothing}
    </svg>
    <div class="dates" aria-hidden="true">
      ${[0, days.length >> 1, days.length - 1].map((index) => html`<span>${shortDate(days[index])}</span>`)}
    </div>
    ${limit == null ? nothing : html`<figcaption>${say.budget(format(limit))}${showsLimit ? "" : say.above}</figcaption>`}
  </figure>`;
}

function table(heading: string, rows: UsageSum[], label: (name: string) => unknown) {
  const headings = [heading, say.calls, say.measures.tokens, say.measures.costUsd];
  return html`<table>
    <thead><tr>${headings.map((text) => html`<th scope="col">${text}</th>`)}</tr></thead>
    <tbody>
      ${rows.map(
        (row) => html`<tr>
          <td>${label(row.name)}</td>
          <td>${count(row.calls)}</td>
          <td>${FORMATS.tokens(row.tokens)}</td>
          <td>${FORMATS.costUsd(row.costUsd)}</td>
        </tr>`,
      )}
    </tbody>
  </table>`;
}
