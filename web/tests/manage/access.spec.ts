import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, createConnection } from "node:net";
import { pipeline } from "node:stream";
import type { Page } from "@playwright/test";
import { test as base, expect, look } from "../harness/index.ts";
import { button, confirm, MARKUP, open, region } from "./helpers.ts";
import { Telegram } from "./telegram.ts";

const TOKEN = "a-token-for-this-test";

const test = base.extend<{ telegram: Telegram }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  telegram: async ({}, use) => {
    const telegram = new Telegram();
    await use(telegram);
    telegram.stop();
  },
  config: async ({ telegram }, use) =>
    use({ gateway: { auth: { token: TOKEN } }, channels: { telegram: await telegram.start() } }),
});

test("strangers are let in or turned away, and a failed message is sent again", async ({
  page,
  moltbot,
  telegram,
}) => {
  await open(page, "channels");
  await expect(region(page, "Chat apps")).toContainText("Connected");
  for (const [index, name] of [MARKUP, "小林", "A neighbour"].entries()) telegram.hear(7001 + index, name);
  const waiting = region(page, "Waiting to be let in").getByRole("listitem");
  const decide = (who: string, name: string) =>
    waiting.filter({ hasText: who }).getByRole("button", { name }).click();
  await expect(waiting).toHaveCount(3);
  await expect.poll(() => telegram.sent).toHaveLength(3);

  telegram.isRefusing = true;
  const message = "Your parcel arrives between 2 and 4.";
  await expect(moltbot.call("send", { to: "7002", message, idempotencyKey: "k" })).rejects.toThrow(
    "chat not found",
  );
  await expect(region(page, "Not sent")).toContainText("chat not found");
  telegram.isRefusing = false;

  await decide("小林", "This is me");
  await confirm(page, "Make owner");
  await expect(region(page, "Paired people")).toContainText("小林 Owner");
  await look(page, "channels");
  await decide("A neighbour", "Reject");
  await decide(MARKUP, "Approve");
  await expect(waiting).toHaveCount(0);
  await expect(region(page, "Paired people")).toContainText(`${MARKUP} Guest`);

  await button(page, `Retry: ${message}`).click();
  await expect.poll(() => telegram.sent).toContain(message);
  telegram.hear(7001, MARKUP);
  await expect(page.getByRole("list", { name: "Chats" })).toContainText(`Telegram · ${MARKUP}`);
  await button(page, `Remove: ${MARKUP} (7001)`).click();
  await confirm(page, "Remove");
  await expect
    .poll(async () => (await moltbot.call("channels.pairing.list")).paired)
    .toMatchObject([{ id: "7002" }]);
});

/** Opens an empty page whose sockets reach the gateway through a proxy, since a local device is paired unasked. */
async function behindProxy(app: Page) {
  const proxy = createServer((_, response) => response.end("A phone"));
  proxy.on("upgrade", ({ headers }, client) => {
    const gateway = createConnection(Number(new URL(app.url()).port), "127.0.0.1");
    const lines = Object.entries({ ...headers, via: "1.1 proxy" }).map(
      ([name, value]) => `${name}: ${value}\r\n`,
    );
    gateway.write(`GET / HTTP/1.1\r\n${lines.join("")}\r\n`);
    pipeline(client, gateway, client, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const page = await app.context().newPage();
  page.on("close", () => proxy.close());
  await page.goto(`http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  await app.bringToFront();
  return page;
}

/** Returns a function that connects as one and the same node, from a socket of the page, and gives the answer. */
async function scriptedNode(page: Page) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const key = publicKey.export({ format: "jwk" }).x ?? "";
  const id = createHash("sha256").update(Buffer.from(key, "base64url")).digest("hex");
  await page.exposeFunction("introduce", ({ nonce, ts }: { nonce: string; ts: number }) => {
    const signed = ["v2", id, "node-host", "node", "node", "", ts, TOKEN, nonce].join("|");
    const signature = sign(null, Buffer.from(signed), privateKey).toString("base64url");
    return {
      minProtocol: 4,
      maxProtocol: 4,
      client: { id: "node-host", version: "1.2", mode: "node", platform: "ios", displayName: MARKUP },
      role: "node",
      commands: ["camera.snap", "location.get", "system.notify"],
      auth: { token: TOKEN },
      device: { id, publicKey: key, signature, signedAt: ts, nonce },
    };
  });
  return () =>
    page.evaluate(() => {
      const socket = new WebSocket(location.origin.replace("http", "ws"));
      return new Promise((answered) => {
        socket.onmessage = async ({ data }) => {
          const frame = JSON.parse(data);
          if (frame.type === "res") answered(frame);
          if (frame.event !== "connect.challenge") return;
          const params = await Reflect.get(window, "introduce")(frame.payload);
          socket.send(JSON.stringify({ type: "req", id: "1", method: "connect", params }));
        };
      });
    });
}

test("a node is approved, listed with its commands, and removed", async ({ page }) => {
  await open(page, "devices");
  await expect(region(page, "Paired devices")).toContainText("This browser");
  const connect = await scriptedNode(await behindProxy(page));
  expect(await connect()).toMatchObject({ ok: false });
  await expect(region(page, "Waiting to be paired")).toContainText(MARKUP);
  await look(page, "devices-waiting");
  await button(page, /^Approve/).click();
  await expect(region(page, "Nodes")).toContainText("Offline");

  expect(await connect()).toMatchObject({ ok: true });
  await expect(region(page, "Nodes")).toContainText("camera.snap");
  await look(page, "devices");
  await button(page, `Remove: ${MARKUP}`).click();
  await confirm(page, "Remove");
  await expect(region(page, "Nodes")).toContainText("None is paired");
});
