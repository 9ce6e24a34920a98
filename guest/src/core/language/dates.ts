// To turn a local time into an instant, the engine asks for the zone's offset as if that time were already
// one, which is wrong for some hours around each change of the clocks. So the worker is told which is meant.

import { engine } from "../engine.ts";

const EngineDate = Date;
const { getTime, getTimezoneOffset, setTime } = Date.prototype;
const MINUTE = 60_000;
const FIELDS = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"] as const;

export function mendDates(): void {
  function LocalDate(...args: unknown[]): unknown {
    const kind = new.target;
    if (!kind) return EngineDate();
    if (args.length < 2 && !mayBeLocal(args[0])) return Reflect.construct(EngineDate, args, kind);
    // Conversions may run the program's code, so they come first.
    const plain = args.length < 2 ? args : args.map(Number);
    return withWallTimes(() => Reflect.construct(EngineDate, plain, kind));
  }
  Object.defineProperties(LocalDate, Object.getOwnPropertyDescriptors(EngineDate));
  Object.assign(LocalDate, {
    parse(given: unknown): number {
      const text = `${given}`;
      return mayBeLocal(text) ? withWallTimes(() => EngineDate.parse(text)) : EngineDate.parse(text);
    },
  });
  for (const field of FIELDS) mendSetter(field);
  EngineDate.prototype.constructor = LocalDate;
  Reflect.set(globalThis, "Date", LocalDate);
}

/** A local setter is the UTC setter, applied to what the clock on the wall shows. */
function mendSetter(field: (typeof FIELDS)[number]): void {
  const name = `set${field}`;
  const setUtc = EngineDate.prototype[`setUTC${field}`];
  Object.assign(EngineDate.prototype, {
    [name](this: Date, ...args: number[]): number {
      const wall = new EngineDate(getTime.call(this) - getTimezoneOffset.call(this) * MINUTE);
      const shown: number = Reflect.apply(setUtc, wall, args);
      return setTime.call(this, shown + withWallTimes(() => getTimezoneOffset.call(wall)) * MINUTE);
    },
  });
}

function mayBeLocal(value: unknown): boolean {
  return typeof value === "string" && !value.endsWith("Z");
}

function withWallTimes<T>(work: () => T): T {
  engine.expectWallTimes(1);
  try {
    return work();
  } finally {
    engine.expectWallTimes(0);
  }
}
