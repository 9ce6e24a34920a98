/** A value that this browser keeps. Where storage is full or forbidden, it lasts as long as the page. */
export class Kept<T> {
  readonly #key: string;
  readonly #area: "localStorage" | "sessionStorage";
  #unsaved?: T;

  constructor(key: string, area: "localStorage" | "sessionStorage" = "localStorage") {
    this.#key = `moltbot.${key}`;
    this.#area = area;
  }

  get value(): T | undefined {
    try {
      return this.#unsaved ?? JSON.parse(window[this.#area].getItem(this.#key) ?? "null") ?? undefined;
    } catch {
      return undefined;
    }
  }

  set value(value: T | undefined) {
    this.#unsaved = value;
    try {
      window[this.#area].removeItem(this.#key);
      if (value !== undefined) window[this.#area].setItem(this.#key, JSON.stringify(value));
      this.#unsaved = undefined;
    } catch {
      // `#unsaved` stands in.
    }
  }
}
