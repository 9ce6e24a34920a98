/** The address is `#/view/argument`, so the gateway serves one page and a reload stays where it was. */
export interface Route {
  view: string;
  argument: string;
}

export function currentRoute(): Route {
  const [, view = "chat", argument = ""] = /^#\/([^/]+)\/?(.*)/.exec(location.hash) ?? [];
  try {
    return { view, argument: decodeURIComponent(argument) };
  } catch {
    return { view, argument };
  }
}

export const href = (view: string, argument = "") =>
  argument ? `#/${view}/${encodeURIComponent(argument).replaceAll("%3A", ":")}` : `#/${view}`;

export function go(view: string, argument = "") {
  location.hash = href(view, argument);
}

export function onRoute(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}
