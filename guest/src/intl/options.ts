import { type Tag, unsupported } from "./locale.ts";

export type RawOptions = object | undefined;

/** Reads a constructor's options, with the conversions and the errors of ECMA-402. */
export class Options {
  readonly #owner: string;
  readonly #values: Record<string, unknown>;

  constructor(owner: string, values: RawOptions) {
    this.#owner = owner;
    this.#values = Object(values);
  }

  raw(name: string): unknown {
    return this.#values[name];
  }

  text(name: string): string | undefined {
    const value = this.#values[name];
    return value === undefined ? undefined : String(value);
  }

  flag(name: string): boolean | undefined {
    const value = this.#values[name];
    return value === undefined ? undefined : Boolean(value);
  }

  choice<const T extends string>(name: string, allowed: readonly T[], fallback?: string): T | undefined {
    const value = (this.text(name) ?? fallback) as T | undefined;
    if (value === undefined || allowed.includes(value)) return value;
    throw new RangeError(
      `Value ${value} out of range for Intl.${this.#owner} options property ${name}. Use ${allowed.join(", ")}.`,
    );
  }

  /** A choice whose default is the first of those allowed. */
  pick<const T extends string>(name: string, allowed: readonly T[]): T {
    return this.choice(name, allowed) ?? allowed[0];
  }

  integer(name: string, least: number, most: number): number | undefined {
    if (this.#values[name] === undefined) return undefined;
    const value = Number(this.#values[name]);
    if (value >= least && value <= most) return Math.floor(value);
    throw new RangeError(`${name} value is out of range.`);
  }

  /** Refuses all but one value of an option, which may also be given as a keyword of the locale. */
  only<T extends string>(name: string, value: T, keyword?: string): T {
    const asked = this.text(name) ?? keyword ?? value;
    if (asked !== value) throw unsupported(`The ${name} "${asked}"`, `${name}: "${value}"`);
    return value;
  }

  numberingSystem(locale: Tag): "latn" {
    return this.only("numberingSystem", "latn", locale.keywords.nu);
  }
}

/** The result of `resolvedOptions()`, which leaves out what does not apply. */
export function defined<T extends object>(values: T): Partial<T> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
}
