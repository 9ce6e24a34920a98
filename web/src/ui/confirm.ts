import { html, render } from "lit";
import { words } from "./language.ts";

const say = words({ en: { cancel: "Cancel" }, zh: { cancel: "取消" } });

/** Asks before something that cannot be taken back. `action` labels the button that goes ahead. */
export function confirm(question: string, action: string): Promise<boolean> {
  const dialog = Object.assign(document.createElement("dialog"), { ariaLabel: question });
  render(
    html`<form method="dialog" class="stack">
      <p>${question}</p>
      <div class="row end"><button>${say.cancel}</button><button class="danger" value="yes">${action}</button></div>
    </form>`,
    dialog,
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    }),
  );
}
