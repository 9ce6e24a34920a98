import { expect, look, test } from "../harness/index.ts";
import { button, MARKUP, open, region } from "./helpers.ts";

test("a marked chat says so, and its note is read and cleared", async ({ page, moltbot, model }) => {
  model
    .reply({ call: "write", args: { path: "memory/picture.md", content: `- ${MARKUP}\n` } })
    .reply("Done.");
  await moltbot.call("chat.send", {
    sessionKey: "main",
    message: "Describe it",
    idempotencyKey: "1",
    attachments: [{ mimeType: "image/png", content: "aGk=" }],
  });
  await expect(page.locator("molt-chat-mark")).toContainText("outside text (attachment)");
  await look(page, "marked-chat");

  await open(page, "permissions");
  const marked = region(page, "Marked notes and files");
  await expect(marked).toContainText(MARKUP);
  await look(page, "marked-notes");
  await button(page, /^Clear mark: .*picture/).click();
  await expect(marked).toContainText("None.");
  expect(JSON.parse(await moltbot.run("marks", "--json"))).toEqual([]);
});
