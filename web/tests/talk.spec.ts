// Chromium's fake microphone repeats one sentence of espeak-ng's. The detector and the voice are real, and the
// recogniser is a stand-in. Mute keeps the repeats from being heard until a test wants the next.

import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Page } from "@playwright/test";
import { goOverPlainHttp, LAN_NAME, watchTracks, withFakeDevices } from "./harness/devices.ts";
import { test as base, expect, gate, look } from "./harness/index.ts";

/** Two seconds of speech, and then silence. */
const SPOKEN = `What is the weather like in Vienna tomorrow?<break time="4s"/>`;
/** One sentence, which takes longer to say than a test waits for anything. */
const LONG = `It will be ${"very warm and ".repeat(14)}dry.`;

class Recogniser {
  /** The length of each utterance, in seconds. */
  readonly heard: number[] = [];
  readonly server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => Buffer.of());
    this.heard.push(body.length / 32_000);
    await this.#turn.held;
    response.end(JSON.stringify({ text: this.#text }));
  });
  #turn = gate();
  #text = "";

  /** Lets the microphone's next utterance through, as `text`. */
  async hear(page: Page, text: string) {
    [this.#turn, this.#text] = [gate(), text];
    const mute = page.getByRole("button", { name: "Mute the microphone" });
    const before = this.heard.length;
    if ((await mute.getAttribute("aria-pressed")) === "true") await mute.click();
    await expect.poll(() => this.heard.length, { intervals: [50] }).toBeGreaterThan(before);
    await mute.click();
    await expect(bar(page)).toContainText("Thinking…");
    this.#turn.release();
  }
}

const test = base.extend<{ recogniser: Recogniser }>({
  launchOptions: [
    async ({ launchOptions }, use) => {
      const folder = mkdtempSync(join(tmpdir(), "moltbot-speech-"));
      const file = join(folder, "speech.wav");
      execFileSync("espeak-ng", ["-m", "-w", file, SPOKEN]);
      await use(withFakeDevices(launchOptions, `--use-file-for-fake-audio-capture=${file}`));
      rmSync(folder, { recursive: true });
    },
    { scope: "worker" },
  ],

  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  recogniser: async ({}, use) => {
    const recogniser = new Recogniser();
    await once(recogniser.server.listen(0, "127.0.0.1"), "listening");
    await use(recogniser);
    recogniser.server.close().closeAllConnections();
  },

  config: ({ recogniser }, use) => {
    const baseUrl = `http://127.0.0.1:${(recogniser.server.address() as AddressInfo).port}/v1`;
    const voice = { command: "espeak-ng", args: ["--stdout", "-s", "80"] };
    return use({
      gateway: { allowedHosts: [LAN_NAME] },
      tools: { media: { audio: { models: [{ baseUrl, model: "ears" }] } } },
      tts: { provider: "tts-local-cli", providers: { "tts-local-cli": voice } },
    });
  },
});

test.skip(Boolean(spawnSync("espeak-ng", ["--version"]).error), "SKIPPED: espeak-ng is not installed");
test.use({ permissions: ["microphone"] });

const bar = (page: Page) => page.getByRole("region", { name: "Spoken conversation" });
const talk = (page: Page) => page.getByRole("button", { name: "Talk", exact: true });

/** Returns a function that says what has become of each sound: `playing`, `played` or `cut`. */
async function watchSounds(page: Page) {
  const sounds = await page.evaluateHandle(() => {
    const sounds: string[] = [];
    const { start } = AudioBufferSourceNode.prototype;
    AudioBufferSourceNode.prototype.start = function () {
      const index = sounds.push("playing") - 1;
      const due = this.context.currentTime + (this.buffer?.duration ?? 0);
      this.addEventListener("ended", () => {
        sounds[index] = this.context.currentTime < due - 0.2 ? "cut" : "played";
      });
      start.call(this);
    };
    return sounds;
  });
  return () => sounds.jsonValue();
}

test("a reply is played while it streams, and speaking over it stops the sound and the run", async ({
  page,
  model,
  recogniser,
}) => {
  const [sounds, openTracks] = [await watchSounds(page), await watchTracks(page)];
  model.reply(`Well. ${LONG} Then rain. `, gate().held).reply("Fine.");
  await talk(page).click();
  await recogniser.hear(page, "What is the weather like?");
  // With the detector's lead-in and the pause. At a wrong rate it would be a third of that, or three times.
  expect(recogniser.heard[0]).toBeGreaterThan(2);
  expect(recogniser.heard[0]).toBeLessThan(6);
  await expect.poll(sounds).toEqual(["played", "playing"]);
  await expect(bar(page)).toContainText("It will be very warm");
  await expect(page.locator(".from-user")).toContainText("What is the weather like?");
  await look(page, "talk");

  // The first reply never ends by itself, so the second turn can begin only if that run was stopped.
  await recogniser.hear(page, "That is enough.");
  await expect.poll(sounds).toEqual(["played", "cut", "played"]);
  expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain("That is enough.");
  await expect(bar(page)).toContainText("Muted");

  expect(await openTracks()).toBe(1);
  await page.getByRole("button", { name: "End", exact: true }).click();
  await expect(talk(page)).toBeFocused();
  expect(await openTracks()).toBe(0);
});

test("either stop button silences a reply, and leaving the chat closes the microphone", async ({
  page,
  model,
  recogniser,
}) => {
  const [sounds, openTracks] = [await watchSounds(page), await watchTracks(page)];
  model.reply(LONG).reply(`${LONG} `, gate().held);
  await talk(page).click();
  await recogniser.hear(page, "Tell me.");
  await expect.poll(sounds).toEqual(["playing"]);
  await page.getByRole("button", { name: "Stop the reply" }).click();
  await expect.poll(sounds).toEqual(["cut"]);

  await recogniser.hear(page, "Again.");
  await expect.poll(sounds).toEqual(["cut", "playing"]);
  await page.getByRole("button", { name: "Stop", exact: true }).click();
  await expect.poll(sounds).toEqual(["cut", "cut"]);

  await page.getByRole("link", { name: "New chat" }).click();
  await expect.poll(openTracks).toBe(0);
  await expect(bar(page)).toHaveCount(0);
});

test("a conversation goes on after a restart and after a failed turn", async ({
  page,
  moltbot,
  model,
  recogniser,
}) => {
  await talk(page).click();
  await page.getByRole("button", { name: "Mute the microphone" }).click();
  await moltbot.stop();
  await expect(bar(page)).toContainText("Waiting for the gateway…");
  await moltbot.start();
  await expect(bar(page)).toContainText("Muted");

  await recogniser.hear(page, "Are you back?");
  await expect(page.locator("molt-talk").getByRole("alert")).toContainText("the script has run out");
  const sounds = await watchSounds(page);
  model.reply("Yes.");
  await recogniser.hear(page, "And now?");
  await expect.poll(sounds).toEqual(["played"]);
});

test("a blocked microphone and plain HTTP are each explained", async ({ page, context, moltbot }) => {
  await context.clearPermissions();
  await context.grantPermissions([]);
  await talk(page).click();
  await expect(page.getByRole("alert")).toContainText("The microphone is blocked");
  await goOverPlainHttp(page, moltbot);
  await talk(page).click();
  await expect(page.getByRole("alert")).toContainText("HTTPS or localhost");
});

test.describe("with no engines", () => {
  test.use({ config: {} });

  test("the gateway's advice shows, and the microphone stays closed", async ({ page }) => {
    const openTracks = await watchTracks(page);
    await talk(page).click();
    await expect(page.getByRole("alert")).toContainText("tools.media.audio.models");
    expect(await openTracks()).toBe(0);
    await look(page, "talk-not-set-up");
  });
});
