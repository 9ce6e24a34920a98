import { Kept } from "./storage.ts";

export type Language = "en" | "zh";

const chosen = new Kept<Language>("language");

export const language: Language = chosen.value ?? (navigator.language.startsWith("zh") ? "zh" : "en");

/** For `Intl`: the browser's own region where it speaks the page's language. */
export const locale = navigator.language.startsWith(language) ? navigator.language : language;

document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";

/** A module's words in the page's language. The compiler sees to it that both languages have them all. */
export function words<T>(both: { en: T; zh: NoInfer<T> }): T {
  return both[language];
}

/** A reload loses nothing, and spares every module from watching the language. */
export function setLanguage(next: Language) {
  chosen.value = next;
  location.reload();
}
