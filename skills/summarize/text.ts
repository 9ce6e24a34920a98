// Prints one part of the text of a page, a PDF or a file. Arguments: URL or path, number of the part.

import { readFileSync } from "node:fs";
import { htmlToText, pdfToText } from "moltbot";

const PART_CHARS = 12_000;

async function load(source: string): Promise<{ bytes: Uint8Array; type: string }> {
  if (!/^https?:\/\//i.test(source)) {
    return { bytes: readFileSync(source), type: /\.x?html?$/i.test(source) ? "text/html" : "" };
  }
  const response = await fetch(source);
  if (!response.ok) throw new Error(`${source} answered ${response.status}.`);
  const bytes = new Uint8Array(await response.arrayBuffer());
  return { bytes, type: response.headers.get("content-type") ?? "" };
}

function textOf(bytes: Uint8Array, type: string): string {
  if (String.fromCharCode(...bytes.subarray(0, 5)) === "%PDF-") {
    const pages = pdfToText(bytes).split("\f");
    return pages.map((page, at) => page.trim() && `[Page ${at + 1}]\n${page.trim()}\n\n`).join("");
  }
  const encoding = type.match(/charset="?([\w-]+)/i)?.[1];
  if (/html/i.test(type)) return htmlToText(bytes, { encoding });
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes("\0")) throw new Error("This is neither text, HTML nor a PDF.");
  return text;
}

const [source, wanted = "1"] = process.argv.slice(2);
if (!source) throw new Error("Give a URL or a file as the first argument.");
const { bytes, type } = await load(source);
const characters = Array.from(textOf(bytes, type).trim());
if (characters.length === 0) throw new Error("It has no text. It may be a scan, or need JavaScript.");

const [part, parts] = [Number(wanted), Math.ceil(characters.length / PART_CHARS)];
if (!Number.isInteger(part) || part < 1 || part > parts) throw new Error(`The parts are 1 to ${parts}.`);
console.log(`Part ${part} of ${parts}\n`);
console.log(characters.slice((part - 1) * PART_CHARS, part * PART_CHARS).join(""));
