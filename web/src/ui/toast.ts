import { messageOf } from "./format.ts";

const SHOWN_MS = { info: 4000, danger: 10_000 };

const region = Object.assign(document.createElement("div"), { className: "toasts", role: "status" });
document.body.append(region);

export function toast(text: string, kind: keyof typeof SHOWN_MS = "info") {
  const note = Object.assign(document.createElement("p"), { className: `toast ${kind}`, textContent: text });
  region.append(note);
  setTimeout(() => note.remove(), SHOWN_MS[kind]);
}

/** Waits for something that the user asked for. If it fails, they are told why, and the result is undefined. */
export async function attempt<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    toast(messageOf(error), "danger");
  }
}
