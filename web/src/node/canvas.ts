import { type Ability, invalid, type Params, requireVisible, textIn } from "./ability.ts";
import { screen } from "./screen.ts";

/** `host` gives the canvas host's address for this connection, if it listens. */
export function canvas(host: () => string | null | undefined): Ability {
  async function present(params: Params) {
    requireVisible();
    const base = host();
    const written = textIn(params, "url") || (base ? `${base}/__moltbot__/canvas/` : "");
    const url = URL.canParse(written) ? new URL(written) : undefined;
    if (!url || !/^https?:$/.test(url.protocol)) throw invalid("url must be an http(s) address");
    const isHosted = Boolean(base && url.origin === new URL(base).origin);
    screen.present({ url: url.href, isHosted });
    return { shownAs: isHosted ? "page" : "link" };
  }

  async function hide() {
    screen.present(undefined);
    return {};
  }

  return {
    commands: { "canvas.present": present, "canvas.navigate": present, "canvas.hide": hide },
    standing: async () => "granted",
  };
}
