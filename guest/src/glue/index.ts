/** The `moltbot` module. `moltbot.d.ts` declares it, and `docs/library.md` describes it. */

import type * as Api from "moltbot";
import type { Library } from "../host.ts";
import { diff, gunzip, gzip, hash, hashFile, htmlToText, pdfToText } from "./content.ts";
import { csv } from "./csv.ts";
import { jq, yaml } from "./data.ts";
import { glob, grep } from "./search.ts";
import { xml } from "./xml.ts";
import { zip } from "./zip.ts";

/** The packages that programs reach for, by the export that serves instead. */
const PACKAGES: Partial<Record<keyof typeof Api, string>> = {
  glob: "glob fast-glob globby tinyglobby minimatch",
  grep: "ripgrep @vscode/ripgrep",
  jq: "jq node-jq jq-wasm jsonpath jsonpath-plus jmespath",
  csv: "csv csv-parse csv-parse/sync csv-stringify csv-stringify/sync csv-parser csv-writer fast-csv papaparse",
  yaml: "yaml js-yaml",
  xml: "xml2js xml-js fast-xml-parser xmldom @xmldom/xmldom xmlbuilder sax",
  zip: "adm-zip jszip archiver unzipper yauzl extract-zip fflate",
  gzip: "pako",
  hash: "md5 crypto-js",
  diff: "diff",
  htmlToText: "html-to-text cheerio jsdom turndown node-html-parser",
  pdfToText: "pdf-parse pdfjs-dist pdf2json",
};

const moltbot: typeof Api = {
  glob,
  grep,
  jq,
  csv,
  yaml,
  xml,
  zip,
  gzip,
  gunzip,
  hash,
  hashFile,
  diff,
  htmlToText,
  pdfToText,
};

export const glue: Library = {
  modules: { moltbot },
  absentModules: Object.fromEntries(
    Object.entries(PACKAGES).flatMap(([name, packages]) =>
      packages.split(" ").map((absent) => [absent, `Use import { ${name} } from "moltbot".`]),
    ),
  ),
};
