/** `node:url`. */

import { absent, coded, invalidType } from "./errors.ts";
import { domainTo } from "./natives.ts";
import { path } from "./path.ts";
import querystring from "./querystring.ts";
import { URLSearchParams } from "./web/search-params.ts";
import { URL } from "./web/url.ts";

export function fileURLToPath(given: unknown): string {
  const url = typeof given === "string" ? new URL(given) : given;
  if (!(url instanceof URL)) throw invalidType("path", "of type string or an instance of URL", given);
  if (url.protocol !== "file:")
    throw coded(new TypeError("The URL must be of scheme file"), "ERR_INVALID_URL_SCHEME");
  if (url.hostname)
    throw coded(new TypeError('File URL host must be "localhost" or empty'), "ERR_INVALID_FILE_URL_HOST");
  if (/%2f/i.test(url.pathname)) {
    throw coded(
      new TypeError("File URL path must not include encoded / characters"),
      "ERR_INVALID_FILE_URL_PATH",
    );
  }
  return decodeURIComponent(url.pathname);
}

function pathToFileURL(given: string): URL {
  const resolved = path.join(path.resolve(given), given.endsWith("/") ? "/" : "");
  return new URL(`file://${resolved.replace(/[%\\?#\s]/g, encodeURIComponent)}`);
}

/** The legacy parser, for absolute URLs and for paths with a query. */
function parse(text: string, parseQuery = false) {
  const url = URL.parse(text);
  const [, relativePath, relativeSearch, relativeHash] = /^([^?#]*)(\?[^#]*)?(#.*)?$/s.exec(text) ?? [];
  const pathname = (url?.pathname ?? relativePath) || null;
  const search = (url?.search ?? relativeSearch) || null;
  const query = search?.slice(1) ?? null;
  return {
    protocol: url?.protocol ?? null,
    slashes: url?.href.startsWith(`${url.protocol}//`) || null,
    auth: url?.username ? decodeURIComponent([url.username, url.password].filter(Boolean).join(":")) : null,
    host: url?.host ?? null,
    port: url?.port || null,
    hostname: url?.hostname ?? null,
    hash: (url?.hash ?? relativeHash) || null,
    search,
    query: parseQuery ? querystring.parse(query) : query,
    pathname,
    path: (pathname ?? "") + (search ?? "") || null,
    href: url?.href ?? text,
  };
}

export const url = {
  URL,
  URLSearchParams,
  fileURLToPath,
  pathToFileURL,
  parse,
  domainToASCII: (domain: string) => domainTo("ascii", domain),
  domainToUnicode: (domain: string) => domainTo("unicode", domain),
  ...absent("url", ["format", "resolve", "urlToHttpOptions"], "Use new URL(input, base) and its properties."),
};
