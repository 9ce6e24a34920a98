import type { Page } from "@playwright/test";
import type { NodeInfo } from "../src/gateway/protocol.d.ts";
import { goOverPlainHttp, LAN_NAME, watchTracks, withFakeDevices } from "./harness/devices.ts";
import { test as base, expect, look, send } from "./harness/index.ts";
import type { Moltbot } from "./harness/moltbot.ts";

const test = base.extend({
  launchOptions: [({ launchOptions }, use) => use(withFakeDevices(launchOptions)), { scope: "worker" }],
});

test.use({
  config: {
    gateway: { allowedHosts: [LAN_NAME] },
    policy: { nodes: { allow: [{ node: "*", commands: ["location.get", "canvas.*"] }] } },
  },
  geolocation: { latitude: 48.20849, longitude: 16.37208, accuracy: 12 },
  permissions: ["camera", "geolocation", "notifications"],
});

const nodes = async (moltbot: Moltbot): Promise<NodeInfo[]> => (await moltbot.call("node.list")).nodes;

/** The payload, or what the command line printed of the failure. */
const invoke = (moltbot: Moltbot, command: string, params = {}, timeoutMs = 60_000) =>
  moltbot.call("node.invoke", { command, params, timeoutMs }).then(
    ({ payload }) => payload,
    ({ stderr }) => stderr,
  );

async function lend(page: Page, moltbot: Moltbot, ...abilities: string[]) {
  await page.getByRole("link", { name: "This device" }).click();
  for (const name of abilities) await page.getByRole("checkbox", { name }).check();
  const offered = async () => (await nodes(moltbot))[0]?.caps?.toSorted();
  await expect.poll(offered).toEqual(abilities.map((name) => name.toLowerCase()).sort());
}

/** Playwright keeps every page visible, so this plays the browser's part. */
const setHidden = (page: Page, value: boolean) =>
  page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);

const notice = (page: Page, hasText: string) => page.getByRole("alert").filter({ hasText });
const tool = (id: string, args: object) => ({ call: "tool_call", args: { id, args } });

test("the browser pairs as a node, and its picture and place reach the model", async ({
  page,
  moltbot,
  model,
}) => {
  const openTracks = await watchTracks(page);
  expect(await nodes(moltbot)).toEqual([]);
  await lend(page, moltbot, "Camera", "Location");
  await page.getByLabel("Name").fill("Kitchen phone");
  await page.keyboard.press("Enter");
  await expect
    .poll(() => nodes(moltbot))
    .toMatchObject([
      {
        displayName: "Kitchen phone",
        commands: ["camera.list", "camera.snap", "location.get"],
        permissions: { camera: true, location: true },
      },
    ]);
  await look(page, "this-device");

  await page.getByRole("link", { name: "New chat" }).click();
  model.reply(tool("nodes", { action: "camera_snap", params: { maxWidth: 640 } }));
  model.reply(tool("nodes", { action: "location_get" })).reply("A green wall in Vienna.");
  await send(page, "Take a photo, and say where I am.");
  await page.getByRole("button", { name: "Allow once" }).click();
  await expect(page.getByText("A green wall in Vienna.").first()).toBeVisible();

  const seen = JSON.stringify(model.requests.at(-1)?.messages);
  const [picture = ""] = /data:image\/jpeg;base64,[^"]+/.exec(seen) ?? [];
  const photo = notice(page, "Moltbot took a photo").getByRole("img");
  await expect(photo).toHaveAttribute("src", picture);
  const { width, corner } = await photo.evaluate((image: HTMLImageElement) => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas?.drawImage(image, 1 - image.naturalWidth, 0);
    return { width: image.naturalWidth, corner: [...(canvas?.getImageData(0, 0, 1, 1).data ?? [])] };
  });
  expect(width).toBe(640);
  // Chromium's fake camera films a green field.
  expect(corner[1]).toBeGreaterThan(corner[0] + corner[2] + 50);
  expect(seen).toContain("48.20849");
  await expect(notice(page, "Moltbot read your location")).toBeVisible();
  expect(await openTracks()).toBe(0);
  await look(page, "node-used");
});

test("the camera shows while it is open, and closes at a no, in the background and at the timeout", async ({
  page,
  moltbot,
}) => {
  const openTracks = await watchTracks(page);
  await lend(page, moltbot, "Camera", "Location");
  const preview = notice(page, "Moltbot is using the camera").locator("video");

  // The open menu puts the rest of a phone's page out of reach.
  await page.setViewportSize({ width: 390, height: 800 });
  await page.getByRole("button", { name: "Menu" }).click();
  const declined = invoke(moltbot, "camera.snap", { delayMs: 10_000 });
  await expect(preview).toBeVisible();
  await page.getByRole("button", { name: "Don't send" }).click();
  expect(await declined).toContain("DECLINED");
  await page.getByRole("link", { name: "This device" }).click();

  const left = invoke(moltbot, "camera.snap", { delayMs: 10_000 });
  await expect(preview).toBeVisible();
  if (process.env.SHOTS) await look(page, "node-camera");
  await setHidden(page, true);
  expect(await left).toContain("NODE_BACKGROUND_UNAVAILABLE");
  expect(await invoke(moltbot, "location.get")).toContain("background tab");
  await setHidden(page, false);

  expect(await invoke(moltbot, "camera.snap", { delayMs: 10_000 }, 1000)).toContain("TIMEOUT");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await expect.poll(openTracks).toBe(0);

  expect(await invoke(moltbot, "camera.snap", { facing: "up" })).toContain(
    "facing must be one of front, back",
  );
  expect(await invoke(moltbot, "camera.snap", { deviceId: "none" })).toContain("CAMERA_UNAVAILABLE");
  const coarse = await invoke(moltbot, "location.get", { desiredAccuracy: "coarse" });
  expect(coarse).toMatchObject({ lat: 48.21, lon: 16.37, accuracyMeters: 1000 });
});

test("a photo is taken by the device that has a camera", async ({ page, browser, moltbot }) => {
  await lend(page, moltbot, "Camera");
  const desktop = await browser.newPage();
  await desktop.addInitScript(() => {
    navigator.mediaDevices.enumerateDevices = async () => [];
  });
  const { ticket } = await moltbot.call("device.pair.invite");
  await desktop.goto(new URL(`#ticket=${ticket}`, moltbot.link).href);
  await desktop.getByRole("link", { name: "This device" }).click();
  await desktop.getByRole("checkbox", { name: "Camera" }).check();
  await expect(desktop.getByText("No camera found")).toBeVisible();
  await expect(desktop.getByText("Connected")).toBeVisible();

  expect(await invoke(moltbot, "camera.snap")).toMatchObject({ format: "jpg" });
  await expect(notice(page, "Moltbot took a photo")).toBeVisible();
  await desktop.close();
});

test("a permission that the browser takes away is reported, and so is its return", async ({
  page,
  context,
  moltbot,
}) => {
  await lend(page, moltbot, "Camera", "Location");
  const permissions = async () => (await nodes(moltbot))[0].permissions;
  await context.clearPermissions();
  await context.grantPermissions(["geolocation"]);
  await expect.poll(permissions).toEqual({ camera: false, location: true });
  await expect(page.getByText("Blocked")).toBeVisible();
  expect(await invoke(moltbot, "camera.snap")).toContain("PERMISSION_MISSING");

  await context.grantPermissions(["camera"]);
  await expect.poll(permissions).toEqual({ camera: true, location: true });
  expect(await invoke(moltbot, "camera.snap", { maxWidth: 100 })).toMatchObject({
    format: "jpg",
    width: 100,
  });
});

test("on plain HTTP both the user and the caller are told about HTTPS", async ({ page, moltbot }) => {
  await goOverPlainHttp(page, moltbot);
  await lend(page, moltbot, "Camera", "Location", "Notifications");
  await expect(page.getByText("This page is on plain HTTP")).toBeVisible();
  for (const command of ["camera.snap", "location.get"]) {
    expect(await invoke(moltbot, command)).toMatch(/PERMISSION_MISSING.*HTTPS/);
  }
  const message = { title: "<b>Tea</b>", body: "It is ready." };
  expect(await invoke(moltbot, "system.notify", message)).toEqual({ shownIn: "page" });
  await expect(notice(page, "<b>Tea</b>")).toBeVisible();
  await look(page, "this-device-insecure");
  await setHidden(page, true);
  expect(await invoke(moltbot, "system.notify", message)).toMatch(/PERMISSION_MISSING.*HTTPS/);
});

test("a notification reaches the system from a background tab", async ({ page, moltbot }) => {
  await lend(page, moltbot, "Notifications");
  await setHidden(page, true);
  expect(await invoke(moltbot, "system.notify", { title: "Tea", body: "茶好了" })).toEqual({
    shownIn: "system",
  });
  const shown = async () => {
    const registration = await navigator.serviceWorker.getRegistration("assets/");
    return (await registration?.getNotifications())?.map(({ title, body }) => [title, body]);
  };
  await expect.poll(() => page.evaluate(shown)).toEqual([["Tea", "茶好了"]]);
  expect(await invoke(moltbot, "system.notify")).toContain("needs a title or a body");
});

test("the canvas shows the agent's page and surfaces, and only a link to another site", async ({
  page,
  moltbot,
  model,
}) => {
  moltbot.write("canvas/index.html", "<h1>Shopping list</h1>");
  await lend(page, moltbot, "Canvas");
  await page.getByRole("link", { name: "New chat" }).click();
  const [{ nodeId: node }] = await nodes(moltbot);
  model.reply(tool("canvas", { action: "present", node })).reply("There.");
  await send(page, "Put the list on my phone.");
  const canvas = page.getByRole("region", { name: "Canvas" });
  await expect(canvas.frameLocator("iframe").frameLocator("iframe").getByText("Shopping list")).toBeVisible();
  await look(page, "node-canvas");

  const surfaceId = "note";
  const catalogId = "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json";
  const components = [{ id: "root", component: "Text", text: "Buy milk" }];
  const messages = [
    { version: "v0.9", createSurface: { surfaceId, catalogId } },
    { version: "v0.9", updateComponents: { surfaceId, components } },
  ];
  model.reply(tool("canvas", { action: "a2ui_push", node, messages })).reply("Noted.");
  await send(page, "And a note.");
  await expect(canvas.frameLocator("iframe").getByText("Buy milk")).toBeVisible();

  const url = `http://${LAN_NAME}/recipe`;
  expect(await invoke(moltbot, "canvas.navigate", { url })).toEqual({ shownAs: "link" });
  await expect(canvas.getByRole("link")).toHaveAttribute("href", url);
  await expect(canvas.locator("iframe")).toHaveCount(0);
  expect(await invoke(moltbot, "canvas.present", { url: "javascript:0" })).toContain("http(s)");
  await invoke(moltbot, "canvas.hide");
  await expect(canvas).toHaveCount(0);
});

test("the node outlasts a reload and a restart, but not being revoked or switched off", async ({
  page,
  moltbot,
}) => {
  await lend(page, moltbot, "Location");
  await moltbot.stop();
  await moltbot.start();
  await expect.poll(() => invoke(moltbot, "location.get")).toMatchObject({ lat: 48.20849 });
  await page.reload();
  await expect(page.getByText("Connected")).toBeVisible();

  await moltbot.run("devices", "revoke", (await nodes(moltbot))[0].nodeId ?? "", "--role", "node");
  await expect(notice(page, "no longer accepts this device")).toBeVisible();
  await expect(page.getByRole("checkbox", { name: "Location" })).not.toBeChecked();
  expect(await nodes(moltbot)).toEqual([]);

  await lend(page, moltbot, "Location");
  await page.getByRole("checkbox", { name: "Location" }).uncheck();
  await expect.poll(() => nodes(moltbot)).toEqual([]);
  await expect(page.getByText("Off", { exact: true })).toBeVisible();
});

test("of two tabs, the one in front takes the commands", async ({ page, context, moltbot }) => {
  await lend(page, moltbot, "Location");
  await setHidden(page, true);
  const second = await context.newPage();
  await second.goto(page.url());
  await expect(second.getByText("Connected")).toBeVisible();
  await expect.poll(() => invoke(moltbot, "location.get")).toMatchObject({ lat: 48.20849 });
  await expect(notice(second, "Moltbot read your location")).toBeVisible();

  await setHidden(second, true);
  await setHidden(page, false);
  await expect.poll(() => invoke(moltbot, "location.get")).toMatchObject({ lat: 48.20849 });
  await expect(notice(page, "Moltbot read your location")).toBeVisible();
});
