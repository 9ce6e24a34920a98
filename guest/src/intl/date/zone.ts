import { native } from "../../host.ts";
import { localeTable, sharedTable, type ZoneTree } from "../cldr.ts";
import { fillText } from "../parts.ts";

/** A stretch of time in which a zone's clocks are not changed. */
export interface Period {
  /** Seconds ahead of UTC. */
  offset: number;
  daylight: boolean;
  /** Milliseconds since the epoch. Null is for ever. */
  from: number | null;
  until: number | null;
}

const MOST_PERIODS = 64;

export class Zone {
  readonly #name: string;
  /** Those looked up so far. Rows of dates often come in no order. */
  readonly #periods: Period[] = [];
  #latest: Period;
  #id?: string;

  constructor(name: string) {
    this.#name = name;
    this.#latest = this.#lookUp(0);
  }

  /** CLDR's name for the zone, which is the same for all of its aliases. */
  get id(): string {
    if (this.#id === undefined) {
      const wanted = ` ${this.#name.toLowerCase()} `;
      const found = zoneAliases().find((aliases) => ` ${aliases.toLowerCase()} `.includes(wanted));
      this.#id = found?.split(" ")[0] ?? this.#name;
      if (this.#id === "Etc/GMT") this.#id = "Etc/UTC";
    }
    return this.#id;
  }

  periodAt(time: number): Period {
    if (!covers(this.#latest, time)) {
      this.#latest = this.#periods.findLast((period) => covers(period, time)) ?? this.#lookUp(time);
    }
    return this.#latest;
  }

  /** The zone's name for a run of `z` or `O`. Where the locale has none, it is the offset: "GMT+8". */
  label(locale: string, run: string, time: number): string {
    const { offset, daylight } = this.periodAt(time);
    const { zone, metazone } = localeTable(locale, "zoneNames");
    const width = run.length === 4 ? "long" : "short";
    if (run[0] === "O") return offsetLabel(locale, offset, width);
    const season = daylight ? "daylight" : "standard";
    return (
      find(zone, this.id)?.[width]?.[season] ??
      metazone[this.#metazoneAt(time)]?.[width]?.[season] ??
      offsetLabel(locale, offset, width)
    );
  }

  /** Zones share names through a metazone, such as Central European Time, and may move between them. */
  #metazoneAt(time: number): string {
    const instant = (text: string) => Date.parse(`${text.replace(" ", "T")}Z`);
    const use = find(sharedTable("metazones"), this.id)?.find(
      ({ usesMetazone: { _from = "1970-01-01 00:00", _to } }) =>
        time >= instant(_from) && (!_to || time < instant(_to)),
    );
    return use?.usesMetazone._mzone ?? "";
  }

  #lookUp(time: number): Period {
    const period = native<Period | null>("intl.zonePeriod", { zone: this.#name, time }).value;
    if (period) {
      if (this.#periods.push(period) > MOST_PERIODS) this.#periods.shift();
      return period;
    }
    throw new RangeError(
      `Invalid time zone specified: ${this.#name}. Use an IANA name such as "Asia/Shanghai".`,
    );
  }
}

function covers({ from, until }: Period, time: number): boolean {
  return time >= (from ?? -Infinity) && time < (until ?? Infinity);
}

/** The zones of places on Earth. */
export function zoneIds(): string[] {
  const ids = zoneAliases().map((aliases) => aliases.split(" ")[0]);
  return ids.filter((id) => id.includes("/") && !id.startsWith("Etc/")).sort();
}

function zoneAliases(): string[] {
  return Object.values(sharedTable("zoneAliases")).flatMap((zone) => zone._alias ?? []);
}

function find<Leaf>(tree: ZoneTree<Leaf>, id: string): Leaf | undefined {
  let node: unknown = tree;
  for (const part of id.split("/")) node = (node as ZoneTree<Leaf> | undefined)?.[part];
  return node as Leaf | undefined;
}

function offsetLabel(locale: string, offset: number, width: "long" | "short"): string {
  const { hourFormat, gmtFormat } = localeTable(locale, "zoneNames");
  const size = Math.abs(offset);
  const units = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60];
  while (units.length > (width === "long" ? 2 : 1) && units.at(-1) === 0) units.pop();
  const digits = units.map((unit, i) => String(unit).padStart(i > 0 || width === "long" ? 2 : 1, "0"));
  const pattern = hourFormat.split(";")[offset < 0 ? 1 : 0];
  return fillText(
    gmtFormat,
    pattern.replace(/H+(.?)mm/, (_, separator) => digits.join(separator)),
  );
}
