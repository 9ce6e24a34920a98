import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 100;

/** Just enough of Telegram's Bot API, on loopback, for strangers to write and for a send to fail. */
export class Telegram {
  readonly sent: string[] = [];
  isRefusing = false;
  readonly #updates: { update_id: number; message: object }[] = [];
  readonly #server = createServer(async (request, response) => {
    const answer = await this.#answer(request);
    response
      .writeHead(answer.ok ? 200 : 400, { "content-type": "application/json" })
      .end(JSON.stringify(answer));
  });

  /** Returns the settings for `channels.telegram`. */
  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return {
      botToken: "1:made-up",
      apiRoot: `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`,
    };
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  hear(id: number, first_name: string) {
    const update_id = this.#updates.length + 1;
    const [from, chat] = [
      { id, first_name, is_bot: false },
      { id, type: "private" },
    ];
    const message = { message_id: update_id, date: Math.floor(Date.now() / 1000), from, chat, text: "Hi" };
    this.#updates.push({ update_id, message });
  }

  async #answer(request: IncomingMessage) {
    const params = JSON.parse((await text(request).catch(() => "")) || "{}");
    switch (request.url?.split("/").at(-1)) {
      case "getMe":
        return { ok: true, result: { id: 1, is_bot: true, first_name: "Molt", username: "molt_bot" } };
      case "getUpdates":
        await sleep(POLL_MS);
        return {
          ok: true,
          result: this.#updates.filter(({ update_id }) => update_id >= (params.offset ?? 0)),
        };
      case "sendMessage":
        if (this.isRefusing)
          return { ok: false, error_code: 400, description: "Bad Request: chat not found" };
        return {
          ok: true,
          result: { message_id: this.sent.push(params.text), chat: { id: params.chat_id } },
        };
      default:
        return { ok: true, result: true };
    }
  }
}
