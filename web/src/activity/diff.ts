import { html } from "lit";
import { visible } from "../ui/format.ts";

const HUNK = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

export interface DiffLine {
  kind: "file" | "gap" | "added" | "removed" | "same" | "remark";
  text: string;
  /** In the new file. */
  number?: number;
}

/** Reads a unified diff. Hunks are counted out, since a removed line may look like a file's header. */
export function parseDiff(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [oldLeft, newLeft, number, oldPath] = [0, 0, 0, ""];
  for (const line of diff.split(/\r\n?|\n/)) {
    const [mark, text] = [line[0], line.slice(1)];
    const hunk = HUNK.exec(line);
    if (mark === "\\" || !line) continue;
    if (oldLeft > 0 || newLeft > 0) {
      if (mark !== "+") oldLeft--;
      if (mark !== "-") newLeft--;
      if (mark === "-") lines.push({ kind: "removed", text });
      else lines.push({ kind: mark === "+" ? "added" : "same", text, number: number++ });
    } else if (hunk) {
      [oldLeft, number, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2]), Number(hunk[3] ?? 1)];
      if (lines.at(-1)?.kind !== "file") lines.push({ kind: "gap", text: "⋯" });
    } else if (line.startsWith("--- ")) {
      oldPath = line.slice(4);
    } else if (line.startsWith("+++ ")) {
      lines.push({ kind: "file", text: line === "+++ /dev/null" ? oldPath : line.slice(4) });
    } else {
      lines.push({ kind: "remark", text: line });
    }
  }
  return lines;
}

export const showDiff = (lines: DiffLine[]) =>
  html`<div class="diff" tabindex="0">${lines.map(showLine)}</div>`;

function showLine({ kind, text, number = 0 }: DiffLine) {
  if (kind === "added") return html`<ins data-number=${number}>${text}</ins>`;
  if (kind === "removed") return html`<del data-number="">${text}</del>`;
  if (kind === "same") return html`<div data-number=${number}>${text}</div>`;
  return html`<p class=${kind} title=${text}>${visible(kind === "file" ? (text.split("/").at(-1) ?? text) : text)}</p>`;
}
