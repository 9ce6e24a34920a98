// The gateway words requests in English. These put its commonest phrases into the page's language, and leave any
// other as it is, so that nothing that a question says can be lost.

import { words } from "../ui/language.ts";

type Phrases = [pattern: RegExp, replacement: string][];

const say = words<Record<"grants" | "actions" | "reasons" | "details", Phrases>>({
  en: { grants: [], actions: [], reasons: [], details: [] },
  zh: {
    grants: [
      [/^read (?=[~/])/, "读取 "],
      [/^change (?=[~/])/, "更改 "],
      [/^delete or replace many files in /, "删除或替换此处的大量文件："],
      [/^send requests to /, "发送请求到 "],
      [/^send messages to /, "发送消息给 "],
      [/^run, this one time, /, "仅此一次运行 "],
      [/^run (`[^`]*`) with any further arguments/, "运行 $1（可附加任意参数）"],
      [/^run (?=`)/, "运行 "],
    ],
    actions: [
      [/^read$/, "读取"],
      [/^write$/, "写入"],
      [/^list$/, "列出"],
      [/^look at$/, "查看"],
      [/^fetch$/, "获取"],
      [/^run$/, "运行"],
      [/^commit$/, "保存"],
    ],
    reasons: [
      [/^no rule allows it$/, "没有规则允许这样做"],
      [/^the owner granted it$/, "你已授权"],
      [/^the built-in preset allows the workspace$/, "内置规则允许访问工作区"],
    ],
    details: [
      [/^It wants to read (?=[~/])(.*), and no rule allows it\.$/, "它要读取 $1，但没有规则允许这样做。"],
      [/^It wants to write (?=[~/])(.*), and no rule allows it\.$/, "它要写入 $1，但没有规则允许这样做。"],
      [/^It wants to list (?=[~/])(.*), and no rule allows it\.$/, "它要列出 $1，但没有规则允许这样做。"],
      [/^It wants to run (.*), and no rule allows it\.$/, "它要运行 $1，但没有规则允许这样做。"],
    ],
  },
});

const reword = (phrases: Phrases) => (text: string) => {
  const phrase = phrases.find(([pattern]) => pattern.test(text));
  return phrase ? text.replace(...phrase) : text;
};

export const grantInWords = reword(say.grants);
export const actionInWords = reword(say.actions);
export const reasonInWords = reword(say.reasons);
export const detailInWords = reword(say.details);
