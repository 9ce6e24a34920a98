import type { LaunchOptions, Page } from "@playwright/test";
import type { Moltbot } from "./moltbot.ts";

/** A name for the gateway that is not localhost, so that a page under it is no secure context. */
export const LAN_NAME = "gateway.test";

export const withFakeDevices = (options: LaunchOptions, ...args: string[]): LaunchOptions => ({
  ...options,
  args: [
    "--use-fake-device-for-media-stream",
    `--host-resolver-rules=MAP ${LAN_NAME} 127.0.0.1`,
    "--no-proxy-server",
    ...args,
  ],
});

/** Signs in as a phone on the network would without TLS. The config must have `LAN_NAME` in `gateway.allowedHosts`. */
export async function goOverPlainHttp(page: Page, moltbot: Moltbot) {
  const { ticket } = await moltbot.call("device.pair.invite");
  await page.goto(`http://${LAN_NAME}:${new URL(moltbot.link).port}/#ticket=${ticket}`);
  await page.locator("molt-sidebar").waitFor({ state: "attached" });
}

/** Returns a function that counts the camera's and microphone's tracks that are still open. */
export async function watchTracks(page: Page) {
  const tracks = await page.evaluateHandle(() => {
    const tracks: MediaStreamTrack[] = [];
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => {
      const stream = await open(wanted);
      tracks.push(...stream.getTracks());
      return stream;
    };
    return tracks;
  });
  return () => tracks.evaluate((tracks) => tracks.filter(({ readyState }) => readyState === "live").length);
}
