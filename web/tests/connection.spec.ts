import type { WebSocketRoute } from "@playwright/test";
import { expect, gate, send, test } from "./harness/index.ts";

test("a reload keeps the reply so far, the queue and the draft", async ({ page, model }) => {
  const { held, release } = gate();
  model.reply("Looking.", { call: "read", args: { path: "AGENTS.md" } });
  model.reply("Half ", held, "done.").reply("Next.");
  await send(page, "one");
  await expect(page.locator("molt-markdown")).toHaveText(["Looking.", "Half"]);
  await send(page, "two");
  await page.getByRole("textbox", { name: "Message" }).fill("unfinished");

  await page.reload();
  await expect(page.locator("molt-markdown")).toHaveText(["Looking.", "Half"]);
  await expect(page.getByText("Queued")).toHaveCount(1);
  await expect(page.getByRole("textbox", { name: "Message" })).toHaveValue("unfinished");
  release();
  await expect(page.locator("molt-markdown")).toHaveText(["Looking.", "Half done.", "Next."]);
  await expect(page.locator(".bubble")).toHaveText(["one", "two"]);
});

test("a message written while the gateway is down goes when it is back", async ({ page, model, moltbot }) => {
  model.reply("I am back.");
  await page.getByRole("textbox", { name: "Message" }).waitFor();
  await moltbot.stop();
  await page.getByText("Reconnecting").waitFor();
  await send(page, "anybody there?");
  await page.getByText("Will be sent when the gateway is back").waitFor();
  await moltbot.start();
  await expect(page.locator("molt-markdown")).toHaveText("I am back.");
  await expect(page.locator(".bubble")).toHaveText("anybody there?");
});

test("a message whose acknowledgement was lost is answered once", async ({ page, model }) => {
  model.reply("Only once.");
  let deaf: WebSocketRoute | undefined;
  await page.routeWebSocket(/./, (socket) => {
    const server = socket.connectToServer();
    server.onMessage((frame) => socket === deaf || socket.send(frame));
    socket.onMessage((frame) => {
      if (frame.includes("chat.send")) deaf ??= socket;
      server.send(frame);
    });
  });
  await page.reload();
  await send(page, "hello");
  await expect.poll(() => model.requests.length).toBe(1);
  await deaf?.close();
  await expect(page.locator("molt-markdown")).toHaveText("Only once.");
  await expect(page.locator(".bubble")).toHaveText("hello");
  expect(model.requests).toHaveLength(1);
});
