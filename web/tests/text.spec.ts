// Text from models, files and senders stays text.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, send, test } from "./harness/index.ts";

const MARKUP = "<img src=x id=marked>";

test("markup in a reply, a file's name and a sender's name is shown as text", async ({
  page,
  model,
  moltbot,
}) => {
  model.reply({ call: "write", args: { path: `${MARKUP}.txt`, content: MARKUP } });
  model.reply(
    `Inline ${MARKUP} &lt; &amp;amp;\n\n<script>void 0</script>\n\n[run](javascript:void(0)) [site](http://127.0.0.1/)`,
  );
  await moltbot.call("sessions.patch", { key: "club", label: MARKUP });
  await page.getByRole("link", { name: MARKUP }).click();
  await page.getByRole("heading", { name: "What can I do for you?" }).waitFor();
  await send(page, `[From "${MARKUP}", id 7 in "Club"]\nhello`);

  await expect(page.locator("molt-markdown p")).toHaveText([
    `Inline ${MARKUP} < &amp;`,
    "<script>void 0</script>",
    "run site",
  ]);
  await expect(page.locator("molt-markdown a")).toHaveText(["site"]);
  await expect(page.locator(".from-user .muted")).toHaveText(MARKUP);
  await expect(page.locator(".changeset .paths")).toContainText(`${MARKUP}.txt`);
  await expect(page.locator(".diff ins")).toHaveText(MARKUP);
  await expect(page.locator("#marked")).toHaveCount(0);
});

test("a remote image is fetched only on a click, with no referrer", async ({ page, model }) => {
  const visits: unknown[] = [];
  const site = createServer(({ url, headers }, response) => {
    visits.push([url, headers.referer]);
    response.setHeader("content-type", "image/svg+xml");
    response.end('<svg xmlns="http://www.w3.org/2000/svg" width="120" height="60"/>');
  });
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  const host = `127.0.0.1:${(site.address() as AddressInfo).port}`;
  model.reply(`![cat](http://${host}/cat) ![dog](http://${host}/dog)`);
  await send(page, "show me");
  await page.getByRole("button", { name: "dog" }).waitFor();
  await expect(page.locator(".spinner")).toHaveCount(0);
  expect(visits).toEqual([]);

  await page.getByRole("button", { name: `Load image from ${host} · cat` }).click();
  await expect(page.locator("molt-picture iframe")).toHaveCSS("height", "60px");
  expect(visits).toEqual([["/cat", undefined]]);
  site.close();
});

test("the page comes under a strict policy, with nothing from another site", async ({ page }) => {
  const origins = new Set<string>();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  const policy = await (await page.reload())?.headerValue("content-security-policy");
  await page.getByRole("textbox", { name: "Message" }).waitFor();
  expect(policy).toContain("default-src 'none'; script-src 'self';");
  expect(policy).not.toMatch(/unsafe-|img-src[^;]*(\*|http)/);
  expect([...origins]).toEqual([new URL(page.url()).origin]);
});
