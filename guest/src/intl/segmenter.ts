import { native } from "../host.ts";
import { firstLocale, getCanonicalLocales, type Locales, unsupported } from "./locale.ts";
import { Options, type RawOptions } from "./options.ts";

/** Finding the words of these scripts takes 4 MB of dictionaries. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const WORD_LIKE = /[\p{L}\p{Nd}]/u;

export class Segmenter {
  static supportedLocalesOf = getCanonicalLocales;
  readonly #resolved;

  constructor(locales?: Locales, raw?: RawOptions) {
    const granularity = new Options("Segmenter", raw).pick("granularity", ["grapheme", "word", "sentence"]);
    this.#resolved = { locale: firstLocale(locales).name, granularity };
  }

  segment(text: unknown) {
    const input = `${text}`;
    const { granularity } = this.#resolved;
    if (granularity === "word" && UNSPACED.test(input)) {
      throw unsupported(
        "Finding words in Chinese, Japanese, Thai and other text without spaces",
        'granularity: "grapheme" or "sentence", or match characters with /\\p{Script=Han}/gu',
      );
    }
    const breaks = native<number[]>("intl.breaks", { granularity }, input).value;
    const nth = (n: number) => {
      const segment = input.slice(breaks[n], breaks[n + 1]);
      const found = { segment, index: breaks[n], input };
      return granularity === "word" ? { ...found, isWordLike: WORD_LIKE.test(segment) } : found;
    };
    return {
      containing(index = 0) {
        return index >= 0 && index < input.length
          ? nth(breaks.findLastIndex((at) => at <= index))
          : undefined;
      },
      *[Symbol.iterator]() {
        for (let n = 0; n + 1 < breaks.length; n++) yield nth(n);
      },
    };
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }
}
