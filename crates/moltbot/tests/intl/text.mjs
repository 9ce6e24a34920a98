import { combinations, LOCALES, show } from './cases.mjs';

const words = ['zebra', 'Äpfel', 'apple', 'Apple', 'åka', 'Öl', 'ñu', 'nube', 'chata', 'hrad', 'résumé', 'resume', 'file10', 'file2', 'File 3', '_x', '', 'ılık', 'Ёж', 'елка', '张伟', '王芳', '李娜', '陈杰', '阿里', 'さくら', 'アイ', '김', '강', '😀'];
for (const locale of [...LOCALES, 'zh-u-co-stroke', 'de-u-co-phonebk', 'en-u-kn', 'fi']) {
  show([locale, 'sort'], () => words.toSorted(new Intl.Collator(locale).compare));
}
for (const options of combinations({ sensitivity: ['base', 'accent', 'case', 'variant'], numeric: [false, true], caseFirst: [undefined, 'upper'], ignorePunctuation: [false, true] })) {
  show([options], () => words.toSorted((a, b) => a.localeCompare(b, 'en', options)));
  show([options], () => ['a', 'A', 'á', 'a\u0301', 'b', 'a-'].map((other) => 'á'.localeCompare(other, undefined, options)));
}
show(['collator'], () => Intl.Collator('sv', { numeric: true }).resolvedOptions());
show(['case'], () => ['tr', 'en', undefined].map((locale) => 'Iİi'.toLocaleLowerCase(locale) + 'ıiß'.toLocaleUpperCase(locale)));

for (const locale of LOCALES) {
  for (const options of [{}, { type: 'ordinal' }, { minimumFractionDigits: 1 }]) {
    // ICU4X has newer rules for these than Node.
    if (options.type ? locale.startsWith('es') : locale === 'vi') continue;
    const rules = new Intl.PluralRules(locale, options);
    show([locale, options], () => [rules.resolvedOptions().pluralCategories.sort(), [0, 1, -1, 1.5, 2, 3, 5, 11, 21, 22, 1e6].map((n) => rules.select(n))]);
  }
  for (const options of combinations({ style: ['long', 'short', 'narrow'], numeric: ['always', 'auto'] })) {
    const relative = new Intl.RelativeTimeFormat(locale, options);
    for (const unit of ['second', 'hours', 'day', 'month', 'year']) {
      show([locale, options, unit], () => [-2, -1, -0, 0, 1, 1.5, 12345].map((n) => relative.format(n, unit)));
    }
  }
  for (const options of combinations({ style: ['long', 'short', 'narrow'], type: ['conjunction', 'disjunction', 'unit'] })) {
    const list = new Intl.ListFormat(locale, options);
    show([locale, options], () => [0, 1, 2, 3, 4].map((n) => list.format(['Ana', 'Inés', 'Oscar', 'Eva'].slice(0, n))));
  }
}
show(['parts'], () => [new Intl.RelativeTimeFormat().formatToParts(-1500, 'day'), new Intl.ListFormat().formatToParts(new Set('abc'))]);

for (const granularity of ['grapheme', 'word', 'sentence']) {
  for (const text of ['', "It's 3.5 km to Köln. Really?! 👨‍👩‍👧 🇯🇵 e\u0301"]) {
    const segments = new Intl.Segmenter('en', { granularity }).segment(text);
    show([granularity, text], () => [[...segments].map(({ input, ...rest }) => rest), segments.containing(6)]);
  }
}
show(['sentences'], () => Array.from(new Intl.Segmenter('zh', { granularity: 'sentence' }).segment('你好。今天好吗？'), (s) => s.segment));
