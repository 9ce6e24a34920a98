// Each test gets a browser page that is signed in to a gateway of its own, and fails if the page throws or
// breaks its content security policy.

import { join, resolve } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import { buildSite } from "../../scripts/build.ts";
import { MODEL_KEY, ScriptedModel } from "./model.ts";
import { Moltbot } from "./moltbot.ts";

export { gate, MODEL_KEY } from "./model.ts";
export { expect };

interface Fixtures {
  /** Top-level keys of `moltbot.json`, for `test.use`. */
  config: object;
  hasModel: boolean;
  model: ScriptedModel;
  moltbot: Moltbot;
}

export const test = base.extend<Fixtures, { freshSite: string | undefined }>({
  config: [{}, { option: true }],
  hasModel: [true, { option: true }],

  // With FRESH set, the assets come from the sources as they are now, and Cargo need not run.
  freshSite: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use, { project, workerIndex }) => {
      const site = process.env.FRESH ? join(project.outputDir, `site-${workerIndex}`) : undefined;
      if (site) await buildSite(resolve("."), site);
      await use(site);
    },
    { scope: "worker" },
  ],

  // biome-ignore lint/correctness/noEmptyPattern: as above.
  model: async ({}, use) => {
    const model = new ScriptedModel();
    await model.start();
    await use(model);
    model.stop();
  },

  moltbot: async ({ config, hasModel, model }, use) => {
    const moltbot = new Moltbot();
    const models = ["model", "other"].map((id) => ({
      id,
      input: ["text", "image"],
      cost: { input: 3, output: 15 },
    }));
    const providers = { scripted: { baseUrl: model.url, apiKey: MODEL_KEY, models } };
    if (hasModel)
      moltbot.write("../.moltbot/moltbot.json", JSON.stringify({ models: { providers }, ...config }));
    try {
      await moltbot.start();
      await use(moltbot);
    } finally {
      await moltbot.remove();
    }
  },

  page: async ({ page, moltbot, freshSite }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on(
      "console",
      (line) => /Content Security|Trusted ?(HTML|Type)/.test(line.text()) && faults.push(line.text()),
    );
    if (freshSite) {
      await page
        .context()
        .route(/\/assets\/.*\.(js|css|svg)$/, (route) =>
          route.fulfill({ path: join(freshSite, route.request().url().split("/assets/")[1]) }),
        );
    }
    await page.goto(moltbot.link);
    await page.locator("molt-sidebar").waitFor({ state: "attached" });
    await use(page);
    expect(faults).toEqual([]);
  },
});

export async function send(page: Page, message: string) {
  await page.getByRole("textbox", { name: "Message" }).fill(message);
  await page.keyboard.press("Enter");
}

/** Checks that the view fits a phone. With SHOTS set to a folder, it saves the view at both widths in both themes. */
export async function look(page: Page, name: string) {
  const folder = process.env.SHOTS;
  const before = page.viewportSize();
  for (const [device, width, height] of [["desktop", 1200, 800] as const, ["phone", 390, 800] as const]) {
    await page.setViewportSize({ width, height });
    await expect
      .poll(() => page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth))
      .toBe(0);
    for (const colorScheme of folder ? (["dark", "light"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: `${folder}/${name}-${device}-${colorScheme}.png`,
        animations: "disabled",
      });
    }
  }
  if (before) await page.setViewportSize(before);
}
