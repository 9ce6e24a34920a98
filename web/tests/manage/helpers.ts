import type { Page } from "@playwright/test";

/** Markup with no slash, so that it can be a file's name too. */
export const MARKUP = "<img src=x onerror=alert(1)>";

export async function open(page: Page, view: string) {
  await page.evaluate((hash) => location.assign(hash), `#/${view}`);
  await page.locator(`molt-${view} h1`).waitFor();
}

export const button = (page: Page, name: string | RegExp) =>
  page.locator("main").getByRole("button", { name, exact: true });

export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

export const confirm = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name }).click();
