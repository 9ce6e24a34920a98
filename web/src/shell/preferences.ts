import { html } from "lit";
import { language, setLanguage, words } from "../ui/language.ts";
import { Kept } from "../ui/storage.ts";

const say = words({
  en: { theme: "Appearance", themes: { system: "System theme", light: "Light", dark: "Dark" } },
  zh: { theme: "外观", themes: { system: "跟随系统", light: "浅色", dark: "深色" } },
});

const theme = new Kept<string>("theme");

function setTheme(name: string | undefined) {
  theme.value = name;
  document.documentElement.dataset.theme = name ?? "system";
}

setTheme(theme.value);

export function preferences() {
  const [other, name] = language === "en" ? (["zh", "中文"] as const) : (["en", "English"] as const);
  return html`<div class="preferences">
    <select
      class="plain small"
      aria-label=${say.theme}
      @change=${(event: Event) => setTheme((event.target as HTMLSelectElement).value)}
    >
      ${Object.entries(say.themes).map(
        ([id, label]) => html`<option value=${id} ?selected=${id === theme.value}>${label}</option>`,
      )}
    </select>
    <button class="plain small" lang=${other} @click=${() => setLanguage(other)}>${name}</button>
  </div>`;
}
