import { expect, look, test } from "../harness/index.ts";
import { button, MARKUP, open, region } from "./helpers.ts";

const turn = (message: string) => ({ sessionKey: "main", message, idempotencyKey: message });

test("a lasting grant is listed and revoked, and the audit log is searched and paged", async ({
  page,
  moltbot,
  model,
}) => {
  moltbot.write("../taxes/2025.txt", "figures");
  const code = `import fs from "node:fs"; for (let i = 0; i < 60; i++) fs.existsSync("note-" + i);`;
  model.reply({ call: "run", args: { code } });
  model.reply({ call: "read", args: { path: `~/.moltbot/credentials/${MARKUP}` } });
  model.reply({ call: "read", args: { path: "~/taxes/2025.txt" } }).reply("Done.");
  await open(page, "permissions");
  await expect(region(page, "Always allowed")).toContainText("Nothing yet");

  await moltbot.call("chat.send", turn("Check my taxes"));
  await expect.poll(() => moltbot.call("exec.approval.list")).toHaveLength(1);
  const [{ id }] = await moltbot.call("exec.approval.list");
  await moltbot.call("exec.approval.resolve", { id, decision: "allow-always" });
  await expect(region(page, "Always allowed")).toContainText("read ~/taxes");

  await page.reload();
  const lines = region(page, "Audit log").getByRole("listitem");
  await expect(lines).toHaveCount(50);
  await look(page, "permissions");
  await button(page, "Show older").click();
  await expect(lines.last()).toContainText("note-0");
  await page.getByLabel("Decision").selectOption("Refused");
  await expect(lines).toContainText([MARKUP]);
  await page.getByLabel("Decision").selectOption("");
  await region(page, "Audit log").getByRole("searchbox").fill("NOTE-59");
  await expect(lines).toHaveCount(1);

  await button(page, /^Revoke: read ~\/taxes/).click();
  await expect(region(page, "Always allowed")).toContainText("Nothing yet");
  expect(JSON.parse(await moltbot.run("approvals", "--json")).grants).toEqual([]);
});

test.describe(() => {
  test.use({ config: { budget: { dailyUsd: 5, dailyTokens: 2_000_000 } } });

  test("spending is shown against the budget", async ({ page, moltbot, model }) => {
    await open(page, "spending");
    await expect(page.getByText("No model has been called")).toBeVisible();
    model.reply("Hello.");
    await moltbot.run("agent", "--message", "Hi");
    await page.getByLabel("Period", { exact: true }).selectOption("7");
    // 1200 tokens at $3 a million, and 80 at $15.
    await expect(region(page, "Today")).toContainText("$0.0048 of $5.00");
    await expect(page.locator(".chart rect")).toHaveCount(7);
    await expect(page.getByRole("row", { name: "scripted/model" })).toContainText("1.3K");
    await page.getByLabel("Measure").selectOption("Tokens");
    await expect(page.locator("figcaption")).toContainText("Daily budget: 2M");
    await look(page, "spending");
  });
});

test("a job is added, run, paused and deleted", async ({ page, moltbot, model }) => {
  await open(page, "schedules");
  await button(page, "New schedule").click();
  await page.getByLabel("Task", { exact: true }).fill("Summarise my unread mail and today’s calendar.");
  await page.getByLabel("Name (optional)").fill(MARKUP);
  await page.getByLabel("Repeat").selectOption("cron");
  await page.getByRole("textbox", { name: "Expression" }).fill("soon");
  await button(page, "Add").click();
  await expect(page.getByRole("alert")).toContainText("minute hour day");
  await page.getByLabel("Repeat").selectOption("weekdays");
  await page.getByLabel(/^\s*Time/).fill("07:05");
  await look(page, "schedules-form");
  await button(page, "Add").click();
  await expect(region(page, "Jobs")).toContainText("Weekdays at 7:05");
  expect((await moltbot.call("cron.list")).jobs[0].schedule.expr).toBe("5 7 * * 1-5");

  await button(page, "New schedule").click();
  await page.getByLabel("What to do").selectOption("reminder");
  await page.getByRole("textbox", { name: "Reminder" }).fill("Water the plants");
  await page.getByLabel("Repeat").selectOption("every");
  await page.getByLabel("Minutes between runs").fill("4320");
  await button(page, "Add").click();
  await expect(region(page, "Jobs")).toContainText("Every 3 days");

  model.reply(`Two meetings today, and nothing urgent. ${MARKUP}`);
  await button(page, `Run now: ${MARKUP}`).click();
  await expect(region(page, "Recent runs")).toContainText(`nothing urgent. ${MARKUP}`);
  await expect(page.getByRole("list", { name: "Chats" }).getByRole("link")).toHaveText(["Main chat", MARKUP]);
  await button(page, `Pause: ${MARKUP}`).click();
  await expect(button(page, `Resume: ${MARKUP}`)).toBeVisible();
  await look(page, "schedules");
  await button(page, `Delete: ${MARKUP}`).click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await expect(region(page, "Jobs").getByRole("listitem")).toHaveCount(1);
});

test("a skill is given its key and switched off", async ({ page, moltbot }) => {
  const metadata = "metadata: { moltbot: { requires: { env: [CARDS_KEY] }, primaryEnv: CARDS_KEY } }";
  moltbot.write(
    "skills/cards/SKILL.md",
    `---\nname: cards\ndescription: Move cards. ${MARKUP}\n${metadata}\n---\nGo.`,
  );
  await open(page, "skills");
  await expect(region(page, "Not ready")).toContainText(MARKUP);
  await look(page, "skills");
  await page.locator("main").getByRole("searchbox").fill("move cards");
  await page.getByLabel("Key for CARDS_KEY").fill("a-key-for-cards");
  await button(page, "Save key").click();
  await expect(region(page, "In use")).toContainText("cards");
  await button(page, "Switch off: cards").click();
  await expect(region(page, "Switched off")).toContainText("cards");
  const { skills } = JSON.parse(moltbot.read("../.moltbot/moltbot.json"));
  expect(skills.entries.cards).toEqual({ apiKey: "a-key-for-cards", enabled: false });
});

test("the log is followed and filtered", async ({ page, moltbot }) => {
  await open(page, "logs");
  const lines = page.locator("main").getByRole("listitem");
  await expect(lines.filter({ hasText: "started on" })).toHaveCount(1);
  moltbot.write("../.moltbot/moltbot.json", JSON.stringify({ [MARKUP]: 1 }));
  await expect(lines.filter({ hasText: MARKUP }).filter({ hasText: "WARN" })).toHaveCount(1);
  await expect(lines.filter({ hasText: "started on" })).toHaveCount(1);
  await look(page, "logs");
  await page.getByLabel("Level").selectOption("WARN");
  await expect(lines.filter({ hasText: "started on" })).toHaveCount(0);
  await page.locator("main").getByRole("searchbox").fill("ONERROR");
  await expect(lines).toHaveCount(1);
});

test.describe(() => {
  test.use({ locale: "zh-CN" });

  test("every view of a new install speaks Chinese and fits a phone", async ({ page }) => {
    for (const view of "permissions files channels devices schedules skills spending config logs".split(
      " ",
    )) {
      await open(page, view);
      await expect(page.locator("main h1")).toHaveText(/^\p{Script=Han}+$/u);
      await expect(page.locator("main :is(.loading, [role=alert])")).toHaveCount(0);
      await look(page, `zh-${view}`);
    }
  });
});
