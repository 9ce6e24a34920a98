import { defineConfig } from "@playwright/test";

export default defineConfig({
  testDir: "tests",
  // Runs that overlap would clear each other's folder.
  outputDir: `test-results/${process.env.TEST_WORKER_INDEX ? process.ppid : process.pid}`,
  reporter: "list",
  workers: 1,
  // These only end tests that have already failed.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    locale: "en-US",
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" },
  },
});
