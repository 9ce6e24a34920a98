/** How much room text takes in a terminal. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: escape sequences are made of them
const ESCAPE_SEQUENCE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)/g;
const ZERO_WIDTH = /(?!\xad)[\p{Cc}\p{Cf}\p{Me}\p{Mn}]/u;
const DOUBLE_WIDTH =
  /[\u1100-\u115f\u2e80-\u303e\u3041-\u3247\u3250-\u4dbf\u4e00-\ua4c6\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6b\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;

export function stripVTControlCharacters(text: string): string {
  return text.replace(ESCAPE_SEQUENCE, "");
}

export function columnsOf(text: string): number {
  if (!/[^ -~]/.test(text)) return text.length;
  let columns = 0;
  for (const char of stripVTControlCharacters(text).normalize()) {
    if (!ZERO_WIDTH.test(char)) columns += DOUBLE_WIDTH.test(char) ? 2 : 1;
  }
  return columns;
}
