import { rmSync } from "node:fs";
import { expect, gate, look, send, test } from "./harness/index.ts";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("a reply streams with its thinking folded, while later messages queue", async ({ page, model }) => {
  const { held, release } = gate();
  model.reply({ thinking: "Let me see." }, "First **half** ", held, "and the rest.").reply("Second answer.");
  await send(page, "one");
  await expect(page.locator("molt-markdown")).toHaveText("First half");
  await expect(page.getByText("Let me see.")).toBeHidden();
  await page.getByText("Thinking", { exact: true }).click();
  await expect(page.getByText("Let me see.")).toBeVisible();

  await send(page, "two");
  await send(page, "three");
  await expect(page.getByText("Queued")).toHaveCount(2);
  await look(page, "queue");
  await page.getByRole("button", { name: "Cancel" }).last().click();
  await expect(page.getByText("Queued")).toHaveCount(1);
  release();
  await expect(page.locator("molt-markdown")).toHaveText(["First half and the rest.", "Second answer."]);
  await expect(page.locator(".bubble")).toHaveText(["one", "two"]);
});

test("Stop ends a reply and keeps what was said", async ({ page, model }) => {
  model.reply("Once upon a time ", gate().held);
  await send(page, "a story");
  await page.getByText("Once upon a time").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await expect(page.getByText("Stopped")).toBeVisible();
  await expect(page.locator("molt-markdown")).toHaveText("Once upon a time");
});

test("a failure and a command's answer are shown once, also after a reload", async ({ page }) => {
  await send(page, "hello");
  await expect(page.getByRole("alert")).toContainText("the script has run out");
  await send(page, "/status");
  await expect(page.locator("molt-markdown")).toContainText("scripted/model");
  await page.reload();
  await expect(page.locator(".bubble")).toHaveText(["hello", "/status"]);
  await expect(page.getByRole("alert")).toHaveCount(1);
});

test("Enter picks an input method's candidate without sending", async ({ page, model }) => {
  model.reply("你好！");
  const box = page.getByRole("textbox", { name: "Message" });
  await box.click();
  const browser = await page.context().newCDPSession(page);
  await browser.send("Input.imeSetComposition", { text: "nihao", selectionStart: 5, selectionEnd: 5 });
  await browser.send("Input.dispatchKeyEvent", {
    type: "rawKeyDown",
    key: "Enter",
    windowsVirtualKeyCode: 13,
  });
  await browser.send("Input.insertText", { text: "你好" });
  // As Safari reports it, after the composition has ended.
  await box.dispatchEvent("keydown", { key: "Enter", keyCode: 229 });
  await expect(box).toHaveValue("你好");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("ok");
  await page.keyboard.press("Enter");
  await expect(page.locator("molt-markdown")).toHaveText("你好！");
  expect(await page.locator(".bubble").allTextContents()).toEqual(["你好\nok"]);
});

test("images and files reach the model", async ({ page, model }) => {
  model.reply("Got them.");
  await page.locator("input[type=file]").setInputFiles([
    { name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") },
    { name: "账单.csv", mimeType: "text/csv", buffer: Buffer.from("a,b\n") },
    { name: "nothing.txt", mimeType: "text/plain", buffer: Buffer.alloc(0) },
  ]);
  await page.getByText("nothing.txt is empty.").waitFor();
  await look(page, "attachments");
  await send(page, "look");
  await expect(page.locator("molt-markdown")).toHaveText("Got them.");
  await expect(page.getByRole("img", { name: "Attached image" })).toHaveJSProperty("naturalWidth", 1);
  await expect(page.locator(".from-user .chip")).toHaveText("账单.csv");
  expect(JSON.stringify(model.requests[0].messages)).toContain(PIXEL);
});

test("the chosen model and thinking level are used and remembered", async ({ page, model }) => {
  model.reply("Yes.");
  await page.getByLabel("Model", { exact: true }).selectOption("other");
  await page.getByLabel("Thinking level").selectOption("high");
  await send(page, "hello");
  await expect(page.locator("molt-markdown")).toHaveText("Yes.");
  expect(model.requests[0]).toMatchObject({ model: "other", reasoning_effort: "high" });
  await page.reload();
  await expect(page.getByLabel("Model", { exact: true })).toHaveValue("scripted/other");
  await expect(page.getByLabel("Thinking level")).toHaveValue("high");
});

test("compaction is shown while it lasts", async ({ page, model }) => {
  for (const number of [1, 2, 3]) {
    model.reply(`Answer ${number}. ${"More words. ".repeat(300)}`);
    await send(page, `question ${number}`);
    await expect(page.locator("molt-markdown").last()).toContainText(`Answer ${number}`);
  }
  const { held, release } = gate();
  model.reply(held, "NO_REPLY").reply("They asked three questions.");
  await send(page, "/compact");
  await page.getByText("Summarising earlier messages…").waitFor();
  release();
  await expect(page.getByText("Earlier messages were summarised")).toBeInViewport();
});

test("chats are named, found by their words, and deleted", async ({ page, model }) => {
  model.reply("Try the Summer Palace in 北京.").reply("Boil them.");
  for (const message of ["Plan a trip", "How do I cook eggs?"]) {
    await page.getByRole("link", { name: "New chat" }).click();
    await page.getByRole("heading", { name: "What can I do for you?" }).waitFor();
    await send(page, message);
    await page.locator("molt-markdown").waitFor();
  }
  const chats = page.getByRole("list", { name: "Chats" }).getByRole("link");
  await expect(chats).toHaveText(["Main chat", "How do I cook eggs?", "Plan a trip"]);
  await page.getByRole("searchbox").fill("palace in 北京");
  await expect(chats).toHaveText([/Plan a trip.*Summer Palace/s]);
  await chats.click();
  await expect(page.locator(".bubble")).toHaveText("Plan a trip");
  await expect(page).toHaveTitle("Plan a trip · Moltbot");
  await page.getByRole("button", { name: "Delete Plan a trip" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(page.getByText("No chat matches.")).toBeVisible();
});

test("an old chat is found behind hundreds of newer ones", async ({ page, moltbot }) => {
  const folder = "../.moltbot/agents/main/sessions";
  const entries = Array.from({ length: 400 }, (_, age) => [
    `agent:main:chat-${age}`,
    { sessionId: `s${age}`, updatedAt: Date.now() - age * 1000 },
  ]);
  const message = {
    role: "user",
    content: [{ type: "text", text: 'Order "Crème" from C:\\shop' }],
    timestamp: 1,
  };
  await moltbot.stop();
  for (const ending of ["", "-wal", "-shm"])
    rmSync(moltbot.path(`../.moltbot/moltbot.db${ending}`), { force: true });
  moltbot.write(`${folder}/sessions.json`, JSON.stringify(Object.fromEntries(entries)));
  moltbot.write(
    `${folder}/s399.jsonl`,
    `${JSON.stringify({ type: "message", id: "a", parentId: null, message })}\n`,
  );
  await page.goto("about:blank");
  await moltbot.start();
  await page.goto(moltbot.link);
  await page.getByRole("searchbox").fill('"CRÈME" from c:\\');
  await expect(page.getByRole("list", { name: "Chats" }).getByRole("link")).toHaveText([/chat-399.*Order/s]);
});

test("on a phone, the menu opens and closes by keyboard", async ({ page }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  const menu = page.getByRole("button", { name: "Menu" });
  await menu.press("Enter");
  await expect(page.getByRole("link", { name: "Moltbot" })).toBeFocused();
  await page.getByText("Manage", { exact: true }).press("Enter");
  await look(page, "menu");
  await page.keyboard.press("Escape");
  await expect(menu).toBeFocused();
  await expect(page.getByRole("navigation")).toBeHidden();
});
