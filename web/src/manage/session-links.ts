import { html } from "lit";
import { titleOf } from "../chat/naming.ts";
import { gateway } from "../gateway/operator.ts";
import { href } from "../shell/router.ts";
import type { AppElement } from "../ui/element.ts";
import { Query } from "../ui/query.ts";

const MOST_NAMED = 1000;

/** Returns a function that shows a session's key as its title, which is a link for as long as the session exists. */
export function sessionLinks(host: AppElement) {
  const known = new Query(host, async () => {
    const { sessions } = await gateway.call("sessions.list", { limit: MOST_NAMED });
    return new Map(sessions.map((session) => [session.key, session]));
  });
  return (key: string) => {
    const session = known.value?.get(key);
    const title = html`<bdi title=${key}>${titleOf(session ?? { key })}</bdi>`;
    return session ? html`<a class="quiet" href=${href("chat", key)}>${title}</a>` : title;
  };
}
