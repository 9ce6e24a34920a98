// Parses Markdown as models write it.

import { Marked, type Token, type TokenizerExtension } from "marked";

/**
 * By CommonMark's rules `**注意：**请` is not bold, since the closing mark follows punctuation and precedes a letter.
 * Chinese and Japanese put no space there, so this takes such pairs as they are meant.
 */
const tightEmphasis: TokenizerExtension = {
  name: "tightEmphasis",
  level: "inline",
  tokenizer(source) {
    const [raw, mark, text] = /^(\*{1,3})(?![\s*])((?:[^*\\`\n]|\\.)+)(?<!\s)\1(?!\*)/.exec(source) ?? [];
    if (!raw || !/^[\u2018-\u201f\u3000-\u303f\uff00-\uffef]|\p{P}$/u.test(text)) return undefined;
    const tokens = this.lexer.inlineTokens(text);
    if (mark === "*") return { type: "em", raw, text, tokens };
    return {
      type: "strong",
      raw,
      text,
      tokens: mark === "**" ? tokens : [{ type: "em", raw, text, tokens }],
    };
  },
};

const marked = new Marked({
  // A letter's address keeps its lines.
  breaks: true,
  extensions: [tightEmphasis],
  tokenizer: {
    // `3~5 kg, 7~9 kg` is two ranges, so only a doubled tilde strikes through.
    del: (source) => (source.startsWith("~~") ? false : undefined),
  },
});

export function parseMarkdown(markdown: string): Token[] {
  return marked.lexer(markdown.replace(/^\ufeff/, ""));
}
