// Parses Markdown as models write it.

import { Lexer, Marked, type Token, type TokenizerExtension } from "marked";

const SECTION_LINES = 50;

/** QuickJS tries a pattern that starts with `^` at every position, which made parsing quadratic. */
class Anchored extends RegExp {
  constructor({ source, flags }: RegExp) {
    super(source, `${flags}y`);
  }

  override exec(text: string): RegExpExecArray | null {
    this.lastIndex = 0;
    return super.exec(text);
  }
}

for (const rules of [Lexer.rules.block.gfm, Lexer.rules.inline.breaks] as Record<string, RegExp>[]) {
  for (const [name, rule] of Object.entries(rules)) {
    if (rule.source?.startsWith("^") && !rule.global) rules[name] = new Anchored(rule);
  }
}

const EMPHASIS = new Anchored(/^(\*{1,3})(?![\s*])((?:[^*\\`\n]|\\.)+)(?<!\s)\1(?!\*)/);

/**
 * By CommonMark's rules `**注意：**请` is not bold, since the closing mark follows punctuation and precedes a letter.
 * Chinese and Japanese put no space there, so this takes such pairs as they are meant.
 */
const tightEmphasis: TokenizerExtension = {
  name: "tightEmphasis",
  level: "inline",
  tokenizer(source) {
    const [raw, mark, text] = EMPHASIS.exec(source) ?? [];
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
  const lexer = new Lexer(marked.defaults);
  for (const section of sections(markdown.replace(/^\ufeff/, ""))) lexer.blockTokens(section, lexer.tokens);
  // This parses the text within the blocks, now that every link's definition is known.
  return lexer.lex("");
}

/** The lexer copies the rest of its input after each block, so it gets a long text in parts, cut between blocks. */
function* sections(markdown: string): Generator<string> {
  let lines: string[] = [];
  let fence: string | undefined;
  for (const line of markdown.split(/\r\n?|\n/)) {
    if (
      !fence &&
      lines.length > SECTION_LINES &&
      lines.at(-1) === "" &&
      /^(?![-+*] |\d+[.)] )\S/.test(line)
    ) {
      yield `${lines.join("\n")}\n`;
      lines = [];
    }
    lines.push(line);
    if (!fence) fence = /^(`{3,}|~{3,})/.exec(line)?.[0];
    else if (line.trimStart().startsWith(fence) && /^ {0,3}[`~]+\s*$/.test(line)) fence = undefined;
  }
  yield lines.join("\n");
}
