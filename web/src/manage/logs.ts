import { html, nothing } from "lit";
import { customElement, state } from "lit/decorators.js";
import { repeat } from "lit/directives/repeat.js";
import { gateway } from "../gateway/operator.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { locale, words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { choice, empty, facts, name, page, poll, searchBox } from "./parts.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "What the gateway has reported, newest first.",
    search: "Filter lines",
    level: "Level",
    levels: { "": "Everything", WARN: "Warnings and errors", ERROR: "Errors" },
    pause: "Pause",
    resume: "Follow",
    noMatch: "No line matches.",
  },
  zh: {
    lead: "网关记录的信息，最新的在最前。",
    search: "筛选日志",
    level: "级别",
    levels: { "": "全部", WARN: "警告和错误", ERROR: "仅错误" },
    pause: "暂停",
    resume: "继续跟踪",
    noMatch: "没有匹配的日志。",
  },
});

const KEPT_LINES = 1000;
const POLL_MS = 2000;
const SEVERITIES = ["WARN", "ERROR"];
const clock = new Intl.DateTimeFormat(locale, {
  month: "2-digit",
  day: "2-digit",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

interface Line {
  time: string;
  level: string;
  text: string;
}

interface Log {
  file?: string;
  cursor?: number;
  lines: Line[];
}

@customElement("molt-logs")
export class Logs extends AppElement {
  @state() accessor search = "";
  @state() accessor level = "";
  @state() accessor isPaused = false;

  readonly #log: Query<Log> = new Query(this, async () => {
    const before = this.#log.value;
    const {
      file,
      cursor,
      lines = [],
    } = await gateway.call("logs.tail", { cursor: before?.cursor, limit: KEPT_LINES });
    return {
      file,
      cursor,
      lines: [...lines.map(parse).reverse(), ...(before?.lines ?? [])].slice(0, KEPT_LINES),
    };
  });

  connectedCallback() {
    super.connectedCallback();
    poll(this, POLL_MS, () => this.isPaused || this.#log.refresh());
  }

  render() {
    const pause = html`<button @click=${() => Object.assign(this, { isPaused: !this.isPaused })}>
      ${this.isPaused ? say.resume : say.pause}
    </button>`;
    const body = html`<div class="row">
        ${searchBox(say.search, this.search, (search) => Object.assign(this, { search }))}
        ${choice(say.level, say.levels, this.level, (level) => Object.assign(this, { level }))}
      </div>
      ${this.#log.render(({ file, lines }) => [this.#lines(lines), file ? facts(name(file)) : nothing])}`;
    return page(titles.logs, say.lead, body, pause);
  }

  #lines(all: Line[]) {
    const [wanted, least] = [this.search.trim().toLowerCase(), SEVERITIES.indexOf(this.level)];
    const lines = all.filter(
      ({ level, text }) => SEVERITIES.indexOf(level) >= least && text.toLowerCase().includes(wanted),
    );
    if (!lines.length) return empty(say.noMatch);
    const show = ({ time, level, text }: Line) =>
      html`<li data-level=${level}><span class="muted">${time}</span><span class="level">${level}</span><span>${text}</span></li>`;
    return html`<ol class="card log">${repeat(lines, (line) => line, show)}</ol>`;
  }
}

function parse(line: string): Line {
  try {
    const { timestamp, level, message, target: _, ...fields } = JSON.parse(line);
    const more = Object.entries(fields).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    const text = [message, ...more].join(" ").split("\n").map(visible).join("\n");
    return { time: clock.format(new Date(timestamp)), level: level.toUpperCase(), text };
  } catch {
    // A line that was too long for the log has been cut, and is no longer JSON.
    return { time: "", level: "", text: visible(line) };
  }
}
