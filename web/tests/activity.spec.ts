import { expect, look, send, test } from "./harness/index.ts";

test("undo asks before it overwrites a later edit, and can be taken back", async ({
  page,
  model,
  moltbot,
}) => {
  moltbot.write("notes.txt", "-- a/old\nkept\n");
  model.reply({ call: "write", args: { path: "notes.txt", content: "++ b/new\nkept\n" } }).reply("Written.");
  await send(page, "rewrite my notes");
  await expect(page.locator("molt-markdown")).toHaveText("Written.");
  await page.getByRole("link", { name: "Changes" }).click();
  await page.getByRole("heading", { name: "Changes" }).waitFor();
  await expect(page.locator(".diff :is(del, ins)")).toHaveText(["-- a/old", "++ b/new"]);
  await look(page, "changes");

  moltbot.write("notes.txt", "my own edit\n");
  await page.getByRole("button", { name: "Undo" }).click();
  await expect(page.getByRole("dialog")).toContainText("notes.txt");
  expect(moltbot.read("notes.txt")).toBe("my own edit\n");
  await page.getByRole("button", { name: "Overwrite" }).click();
  await page.getByRole("button", { name: "Redo" }).waitFor();
  expect(moltbot.read("notes.txt")).toBe("-- a/old\nkept\n");

  await page.reload();
  await page.getByRole("button", { name: "Redo" }).click();
  await page.getByRole("button", { name: "Undo" }).waitFor();
  expect(moltbot.read("notes.txt")).toBe("my own edit\n");
});

test("a question outlasts a reload, shows in any view, and can be denied", async ({
  page,
  model,
  moltbot,
}) => {
  moltbot.write("../Diary/monday.txt", "dear diary");
  model.reply({ call: "read", args: { path: "~/Diary/monday.txt" } }).reply("I may not.");
  await send(page, "read my diary");
  await page.getByRole("button", { name: "Deny" }).waitFor();
  await page.getByRole("link", { name: "Changes" }).click();
  await page.reload();
  await page.getByRole("link", { name: "Open the chat that asks" }).click();
  await page.locator("molt-chat").getByRole("button", { name: "Deny" }).click();
  await expect(page.locator("molt-step")).toContainText("Failed");
  await expect(page.locator("molt-markdown")).toHaveText("I may not.");
  expect(JSON.stringify(model.requests)).not.toContain("dear diary");
});
