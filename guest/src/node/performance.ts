/** `performance`: the clock, and marks and measures on it. */

import { now } from "../host.ts";

interface Entry {
  name: string;
  entryType: "mark" | "measure";
  startTime: number;
  duration: number;
  detail: unknown;
}

type Moment = string | number;

let entries: Entry[] = [];
let origin: number | undefined;

function record(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function timeOf(moment: Moment): number {
  if (typeof moment === "number") return moment;
  const mark = entries.findLast(({ name, entryType }) => name === moment && entryType === "mark");
  if (!mark) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

const matching = (name?: string, type?: string) => (entry: Entry) =>
  entry.name === (name ?? entry.name) && entry.entryType === (type ?? entry.entryType);

function clear(type: string, name?: string): void {
  entries = entries.filter((entry) => !matching(name, type)(entry));
}

export const performance = {
  now: () => now(),
  get timeOrigin(): number {
    origin ??= Date.now() - now();
    return origin;
  },
  mark(name: string, { startTime = now(), detail = null } = {}): Entry {
    return record({ name, entryType: "mark", startTime, duration: 0, detail });
  },
  measure(
    name: string,
    from?: Moment | { start?: Moment; end?: Moment; detail?: unknown },
    to?: Moment,
  ): Entry {
    const {
      start = 0,
      end = now(),
      detail = null,
    } = typeof from === "object" ? from : { start: from, end: to };
    return record({
      name,
      entryType: "measure",
      startTime: timeOf(start),
      duration: timeOf(end) - timeOf(start),
      detail,
    });
  },
  getEntries: () => [...entries],
  getEntriesByName: (name: string, type?: string) => entries.filter(matching(name, type)),
  getEntriesByType: (type: string) => entries.filter(matching(undefined, type)),
  clearMarks: (name?: string) => clear("mark", name),
  clearMeasures: (name?: string) => clear("measure", name),
};
