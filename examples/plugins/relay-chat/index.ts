// A polling channel for an imaginary service, to adapt to yours. Its host is named in the manifest.
//
//   GET  /messages?after=ID  gives [{ id, from, text }], oldest first
//   POST /messages           takes { to, text }
import type { Plugin } from "moltbot/plugin";

// The variable holds a placeholder, which Moltbot fills in for the declared host alone.
const headers = { authorization: `Bearer ${process.env.RELAY_TOKEN}`, "content-type": "application/json" };

export default {
  channel: {
    async poll({ cursor }, { config }) {
      const response = await fetch(`${config.url}/messages?after=${encodeURIComponent(cursor ?? "0")}`, {
        headers,
      });
      if (!response.ok) throw new Error(`The relay answered ${response.status}.`);
      const fetched: { id: number; from: string; text: string }[] = await response.json();
      const messages = fetched.map(({ id, from, text }) => ({ id: String(id), sender: from, text }));
      return { messages, cursor: messages.at(-1)?.id };
    },

    async send({ to, text }, { config }) {
      if (!("user" in to)) return { refused: "The relay has no groups." };
      const body = JSON.stringify({ to: to.user, text });
      const { ok, status } = await fetch(`${config.url}/messages`, { method: "POST", headers, body });
      if (ok) return {};
      const reason = `The relay answered ${status}.`;
      return status === 429 || status === 503 ? { retry: reason } : { refused: reason };
    },
  },
} satisfies Plugin<{ url: string }>;
