import { existsSync } from "node:fs";
import { expect, look, MODEL_KEY, test } from "../harness/index.ts";
import { button, MARKUP, open } from "./helpers.ts";

const NOTES = "\ufeff# Memory\r\n\r\n- Prefers tea to coffee.\r\n- 喜欢龙井茶。\r\n";
const CONFIG = "../.moltbot/moltbot.json";

test("a note is found, edited and saved as it was written, and the save is undone", async ({
  page,
  moltbot,
}) => {
  moltbot.write("MEMORY.md", NOTES);
  moltbot.write(
    "memory/2026-03-02.md",
    `${"- An errand.\n".repeat(200)}- Ordered more tea for the office.\n`,
  );
  moltbot.write(`${MARKUP}.md`, `${MARKUP} tea`);
  await open(page, "files");
  await expect(page.getByRole("link", { name: MARKUP })).toBeVisible();
  await look(page, "files");

  await page.locator("main").getByRole("searchbox").fill("TEA");
  await expect(page.getByRole("link", { name: `${MARKUP} tea` })).toBeVisible();
  await look(page, "files-search");
  await page.getByRole("link", { name: "Ordered more tea" }).click();
  const text = page.getByRole("textbox", { name: "Content" });
  await expect.poll(() => text.evaluate((area) => area.scrollTop)).toBeGreaterThan(1000);

  await page.getByRole("link", { name: "Workspace" }).click();
  await page.getByRole("link", { name: "MEMORY.md" }).click();
  await text.fill((await text.inputValue()).replace("coffee", "cocoa"));
  await text.press("Control+s");
  await expect(button(page, "Undo")).toBeVisible();
  expect(moltbot.read("MEMORY.md")).toBe(NOTES.replace("coffee", "cocoa"));
  await look(page, "files-editor");

  await button(page, "Undo").click();
  await expect(text).toHaveValue(/coffee/);
  expect(moltbot.read("MEMORY.md")).toBe(NOTES);
});

test("an unsaved edit outlasts its view, and does not overwrite another edit unasked", async ({
  page,
  moltbot,
}) => {
  moltbot.write("MEMORY.md", "first");
  await open(page, "files");
  await page.getByRole("link", { name: "MEMORY.md" }).click();
  const text = page.getByRole("textbox", { name: "Content" });
  await text.fill("mine");
  await open(page, "logs");
  await page.goBack();
  await expect(text).toHaveValue("mine");

  moltbot.write("MEMORY.md", "the agent's");
  await button(page, "Save").click();
  await page.getByText("Show it as it is now").click();
  await expect(page.getByRole("alert")).toContainText("the agent's");
  expect(moltbot.read("MEMORY.md")).toBe("the agent's");
  await look(page, "files-conflict");
  await button(page, "Save mine over it").click();
  await expect.poll(() => moltbot.read("MEMORY.md")).toBe("mine");
});

test("a file is created, deleted and brought back", async ({ page, moltbot }) => {
  await open(page, "files");
  await page.getByLabel("Name of a new file").fill("计划/50% #1.md");
  await button(page, "Create").click();
  const text = page.getByRole("textbox", { name: "Content" });
  await text.fill("plan");
  await button(page, "Save").click();
  await button(page, "Delete").click();
  await expect(page.getByText("Deleted.")).toBeVisible();
  expect(existsSync(moltbot.path("计划/50% #1.md"))).toBe(false);
  await button(page, "Undo").click();
  await expect(text).toHaveValue("plan");
  expect(moltbot.read("计划/50% #1.md")).toBe("plan");
});

test("the config is checked as it is typed, and a save keeps secrets and comments", async ({
  page,
  moltbot,
}) => {
  const written = `// 我的设置
{
  models: { providers: { home: {
    baseUrl: "http://127.0.0.1:1/v1",
    apiKey: "${MODEL_KEY}", // the old key was sk-retired-0123456789
    models: [{ id: "small" }],
  } } },
  budget: { dailyUsd: 5 },
}
`.replaceAll("\n", "\r\n");
  moltbot.write(CONFIG, written);
  await open(page, "config");
  const text = page.getByRole("textbox", { name: "Config file" });
  const shown = await text.inputValue();
  expect(shown).not.toContain("sk-");

  await text.fill(shown.replace("dailyUsd: 5", "dailyUsd: 'lots'"));
  await expect(page.getByText(/^budget.dailyUsd: /)).toBeVisible();
  await expect(button(page, "Save")).toBeDisabled();
  await button(page, "Line 8").click();
  await look(page, "config");

  // A hash does not outlast the gateway, and the edit must.
  await text.fill(shown.replace("dailyUsd: 5", "dailyUsd: 7"));
  await moltbot.stop();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await moltbot.start();
  await expect(page.getByText("Reconnecting")).toBeHidden();
  await expect(page.getByText("Valid", { exact: true })).toBeVisible();
  await button(page, "Save").click();
  await expect(page.getByText("Saved and in force.")).toBeVisible();
  expect(moltbot.read(CONFIG)).toBe(written.replace("dailyUsd: 5", "dailyUsd: 7"));
  expect((await moltbot.call("usage.report")).dailyUsd).toBe(7);
});

test("a config that cannot be masked is not shown", async ({ page, moltbot }) => {
  moltbot.write(CONFIG, `{ apiKey: "${MODEL_KEY}", `);
  await open(page, "config");
  await expect(page.getByText("its secrets cannot be masked")).toBeVisible();
  await expect(page.locator("main")).not.toContainText(MODEL_KEY);
  await expect(page.locator("main textarea")).toHaveCount(0);
});
