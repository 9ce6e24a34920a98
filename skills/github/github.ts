// Calls GitHub's REST API and prints the filtered answer. Arguments: method, path, jq filter, JSON body.

import { jq } from "moltbot";

const API = "https://api.github.com/";
const MAX_PAGES = 5;

const [method, path, filter = ".", body] = process.argv.slice(2);
if (!method || !path) throw new Error('Give a method and a path, such as "GET" and "repos/OWNER/REPO".');

async function request(url: string, token: string | undefined): Promise<Response> {
  const headers = {
    accept: "application/vnd.github+json",
    "user-agent": "moltbot",
    ...(body && { "content-type": "application/json" }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  try {
    return await fetch(url, { method, headers, body });
  } catch (error) {
    // The secret is allowed but has no value, which still leaves what is public.
    if (token && (error as { code?: string }).code === "ENOKEY") return request(url, undefined);
    throw error;
  }
}

let next: string | undefined = API + path.replace(/^\/+/, "");
for (let page = 0; next && page < MAX_PAGES; page++) {
  const response: Response = await request(next, process.env.GITHUB_TOKEN);
  const text = await response.text();
  if (!response.ok) throw new Error(`GitHub answered ${response.status}: ${text}`);
  for (const value of jq.all(filter, text || "null"))
    console.log(typeof value === "string" ? value : JSON.stringify(value));
  next = text.startsWith("[") ? response.headers.get("link")?.match(/<([^>]+)>; rel="next"/)?.[1] : undefined;
}
if (next) console.log(`There is more: ${next.replace(API, "")}`);
