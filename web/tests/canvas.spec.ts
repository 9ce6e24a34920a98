import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { test as base, expect, look, send } from "./harness/index.ts";
import type { ScriptedModel } from "./harness/model.ts";

/** `elsewhere` plays another site, and notes what is asked of it. */
const test = base.extend<{ elsewhere: { url: string; asked: string[] } }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  elsewhere: async ({}, use) => {
    const asked: string[] = [];
    const server = createServer((request, response) => {
      asked.push(request.url ?? "");
      response.setHeader("content-type", "image/svg+xml");
      response.end('<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40"><circle r="40"/></svg>');
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, asked });
    server.close().closeAllConnections();
  },
});

const lastSeen = (model: ScriptedModel) => {
  const content = model.requests.at(-1)?.messages.at(-1)?.content;
  return Array.isArray(content) ? content.map((part) => part.text).join("") : String(content);
};

/** Has the agent call the tool, and returns its result. */
async function canvas(page: Page, model: ScriptedModel, args: object) {
  const done = `Here it is (${model.requests.length}).`;
  model.reply({ call: "tool_call", args: { id: "canvas", args } }).reply(done);
  await send(page, "Show me.");
  await expect(page.getByText(done).first()).toBeVisible();
  return lastSeen(model);
}

/** Presses a button, and returns the action as the model reads it. */
async function press(page: Page, model: ScriptedModel, name: string) {
  model.reply("Noted.");
  await page.getByRole("button", { name }).click();
  await expect(page.getByText("Noted.").first()).toBeVisible();
  return JSON.parse(lastSeen(model).split("[Canvas action] ")[1]);
}

const push = (...messages: object[]) => ({ action: "a2ui_push", messages });
const message = (kind: string, body: object) => ({ version: "v0.9", [kind]: { surfaceId: "trip", ...body } });
const create = message("createSurface", {
  catalogId: "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json",
});
const components = (...components: object[]) => message("updateComponents", { components });

test("a form with a date picker is submitted, and its values reach the model", async ({ page, model }) => {
  const options = ["Train", "Plane"].map((label) => ({ label, value: label.toLowerCase() }));
  const form = components(
    { id: "root", component: "Column", children: ["title", "city", "day", "by", "nights", "hotel", "send"] },
    { id: "title", component: "Text", variant: "h2", text: "Plan the trip" },
    { id: "city", component: "TextField", label: "City", value: { path: "/city" } },
    { id: "day", component: "DateTimeInput", label: "Day", enableDate: true, value: { path: "/day" } },
    { id: "by", component: "ChoicePicker", label: "Travel by", options, value: { path: "/by" } },
    { id: "nights", component: "Slider", label: "Nights", max: 14, value: { path: "/nights" } },
    { id: "hotel", component: "CheckBox", label: "Find a hotel", value: { path: "/hotel" } },
    {
      id: "send",
      component: "Button",
      variant: "primary",
      child: "word",
      action: { event: { name: "book" } },
    },
    { id: "word", component: "Text", text: "Book" },
  );
  await canvas(page, model, push(create, form, message("updateDataModel", { value: { nights: 3 } })));
  await page.getByLabel("City").fill("杭州");
  await page.getByLabel("Day", { exact: true }).fill("2027-03-01");

  // An update leaves what has been typed.
  await canvas(page, model, push(components({ id: "word", component: "Text", text: "Book it" })));
  await page.getByLabel("Train").check();
  await page.getByLabel("Find a hotel").check();
  expect(await press(page, model, "Book it")).toEqual({
    name: "book",
    surfaceId: "trip",
    componentId: "send",
    data: { city: "杭州", day: "2027-03-01", by: ["train"], nights: 3, hotel: true },
  });

  await page.reload();
  await expect(page.getByLabel("Day", { exact: true })).toHaveValue("2027-03-01");
  await page.getByLabel("City").scrollIntoViewIfNeeded();
  await look(page, "canvas-form");
  await canvas(page, model, push(message("deleteSurface", {})));
  await expect(page.locator("molt-surface")).toHaveCount(0);
});

test("a form of v0.8 works too, with a template over a map", async ({ page, model }) => {
  const context = ["/day", "name"].map((path) => ({ key: path.replace("/", ""), value: { path } }));
  const parts = {
    top: { Column: { children: { explicitList: ["day", "root"] } } },
    day: { TextField: { label: { literalString: "Day" }, text: { path: "/day" }, textFieldType: "date" } },
    root: { List: { children: { template: { componentId: "pick", dataBinding: "/places" } } } },
    pick: { Button: { child: "name", action: { name: "pick", context } } },
    name: { Text: { text: { path: "name" } } },
  };
  const place = (key: string, valueString: string) => ({
    dataModelUpdate: { surfaceId: "old", path: `/places/${key}`, contents: [{ key: "name", valueString }] },
  });
  const listed = Object.entries(parts).map(([id, component]) => ({ id, component }));
  const begin = { beginRendering: { surfaceId: "old", root: "top" } };
  await canvas(
    page,
    model,
    push(
      { surfaceUpdate: { surfaceId: "old", components: listed } },
      place("a", "Oslo"),
      place("b", "Rome"),
      begin,
    ),
  );
  await expect(page.locator("molt-surface button")).toHaveText(["Oslo", "Rome"]);
  await canvas(page, model, push(place("a", "Bergen")));
  await expect(page.locator("molt-surface button")).toHaveText(["Bergen", "Rome"]);
  await page.getByLabel("Day", { exact: true }).fill("2027-03-01");
  expect((await press(page, model, "Rome")).context).toEqual({ day: "2027-03-01", name: "Rome" });
});

test("a surface's markup is text, and its images load only on a click", async ({
  page,
  model,
  elsewhere,
}) => {
  const markup = `<img src="${elsewhere.url}/markup">`;
  const surface = components(
    { id: "root", component: "Column", children: ["text", "image", "video"] },
    { id: "text", component: "Text", text: `**bold** ${markup} ![](${elsewhere.url}/markdown)` },
    { id: "image", component: "Image", url: `${elsewhere.url}/image`, description: "A map" },
    { id: "video", component: "Video", url: `${elsewhere.url}/video` },
  );
  await canvas(page, model, push(create, surface));
  await expect(page.locator("molt-surface")).toContainText(`bold ${markup}`);
  await expect(page.locator("molt-step summary")).toHaveText("Canvas a2ui_push");
  await page.locator("a2ui-image button").click();
  await expect.poll(() => elsewhere.asked).toEqual(["/image"]);
});

test("a page runs, reloads when it changes, and reaches no other site", async ({
  page,
  model,
  moltbot,
  elsewhere,
}) => {
  moltbot.write("canvas/data.json", '"first"');
  moltbot.write(
    "canvas/index.html",
    `<h1></h1><button id="leave">Leave</button><script type="module">
      document.querySelector("h1").textContent = await (await fetch("data.json")).json();
      leave.onclick = async () => {
        await fetch("${elsewhere.url}/fetch", { mode: "no-cors" }).catch(() => {});
        await Object.assign(new Image(), { src: "${elsewhere.url}/image" }).decode().catch(() => {});
        open("${elsewhere.url}/popup");
        try { top.location = "${elsewhere.url}/top"; } catch {}
        location = "${elsewhere.url}/frame";
      };
    </script>`,
  );
  await canvas(page, model, { action: "present" });
  const inner = page.frameLocator("molt-canvas-page iframe").frameLocator("iframe");
  await expect(inner.getByRole("heading")).toHaveText("first");
  moltbot.write("canvas/data.json", '"second"');
  await expect(inner.getByRole("heading")).toHaveText("second");
  await look(page, "canvas-page");

  // Even the file's own address opens inside the host's frame.
  const address = await page.locator("molt-canvas-page iframe").getAttribute("src");
  const tab = await page.context().newPage();
  await tab.goto(String(address).replace("__moltbot__/canvas", "files"));
  const stopped = tab.waitForEvent("console", (line) => line.text().includes("frame-src"));
  await tab.frameLocator("iframe").getByRole("heading", { name: "second" }).waitFor();
  await tab.frameLocator("iframe").getByRole("button").click();
  await stopped;
  expect(elsewhere.asked).toEqual([]);
  await tab.close();

  await canvas(page, model, { action: "hide" });
  await expect(page.locator("molt-canvas-page")).toHaveCount(0);
});

test("a page cannot signal out through WebRTC", async ({ page, model, moltbot }) => {
  const stun = createSocket("udp4").unref();
  let packets = 0;
  await once(stun.on("message", () => packets++).bind(0, "127.0.0.1"), "listening");
  moltbot.write(
    "canvas/index.html",
    `<h1></h1><script type="module">
      const peer = new RTCPeerConnection({ iceServers: [{ urls: "stun:127.0.0.1:${stun.address().port}" }] });
      peer.createDataChannel("out");
      await peer.setLocalDescription();
      setInterval(() => document.querySelector("h1").textContent += ".", 200);
    </script>`,
  );
  await canvas(page, model, { action: "present" });
  const inner = page.frameLocator("molt-canvas-page iframe").frameLocator("iframe");
  await expect(inner.getByRole("heading")).toContainText(".....");
  expect(packets).toBe(0);
  stun.close();
});

/** The single words that have been squeezed onto two lines. */
function brokenWords(surface: Element) {
  const words = [...surface.querySelectorAll("a2ui-basic-text p")].filter((it) =>
    /^\w+$/.test(it.textContent ?? ""),
  );
  const isBroken = (it: Element) =>
    it.clientHeight > 1.5 * Number.parseFloat(getComputedStyle(it).lineHeight);
  return words.filter(isBroken).map((it) => it.textContent);
}

test("the specification's examples are drawn", async ({ page, model }) => {
  test.slow();
  const catalogs = "node_modules/@a2ui/web_core/src/v0_9/schemas/catalogs";
  const given = process.env.A2UI_EXAMPLES;
  const folders = given ? [given] : ["basic", "minimal"].map((name) => join(catalogs, name, "examples"));
  const files = folders.flatMap((folder) =>
    readdirSync(folder).map((name) => ({ name, path: join(folder, name) })),
  );
  expect(files.length).toBeGreaterThan(30);
  for (const { name, path } of files) {
    const example = JSON.parse(readFileSync(path, "utf8"));
    const messages: object[] = example.messages ?? example;
    const result = await canvas(page, model, push(...messages));
    // One example shows how an app adds components of its own.
    if (example.customComponents) {
      expect(result).toContain("Nothing was changed");
      continue;
    }
    expect.soft(result, name).toMatch(/^The surface ".*" is shown\.$/);
    const surface = page.locator("molt-surface").last();
    await expect(surface).toHaveAttribute("aria-label", result.split('"')[1]);
    await expect.soft(surface.locator("a2ui-basic-text").first(), name).not.toBeEmpty();
    expect.soft(await surface.getByRole("alert").allTextContents(), name).toEqual([]);
    expect.soft(await surface.innerText(), name).not.toMatch(/undefined|\[object|NaN|Error|Loading/);
    expect.soft(await surface.evaluate(brokenWords), name).toEqual([]);
    if (process.env.SHOTS) await surface.screenshot({ path: `${process.env.SHOTS}/example-${name}.png` });
  }
});

test.describe("on a node", () => {
  const token = "canvas-test-0123456789abcdef0123456789";
  const allow = [{ node: "*", commands: ["canvas.*"] }];
  test.use({ config: { gateway: { auth: { token } }, policy: { nodes: { allow } } } });

  /** Connects a node from a page of the gateway's origin, and calls `present` with each address that it is sent. */
  async function connectNode(page: Page, present: (url: string) => Promise<unknown>) {
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    const key = String(publicKey.export({ format: "jwk" }).x);
    const id = createHash("sha256").update(key, "base64url").digest("hex");
    const client = { id: "node-host", version: "1", platform: "ios", mode: "node", displayName: "phone" };
    const request = (method: string, params: object) => ({ type: "req", id: method, method, params });
    await page.exposeFunction("answer", async (frame: string) => {
      const { event, payload } = JSON.parse(frame);
      if (event === "node.invoke.request") {
        await present(JSON.parse(payload.paramsJSON).url);
        return request("node.invoke.result", { id: payload.id, nodeId: id, ok: true });
      }
      if (event !== "connect.challenge") return undefined;
      const { nonce, ts } = payload;
      const signed = Buffer.from(["v2", id, client.id, client.mode, "node", "", ts, token, nonce].join("|"));
      const signature = sign(null, signed, privateKey).toString("base64url");
      const device = { id, publicKey: key, signature, signedAt: ts, nonce };
      const offer = { role: "node", commands: ["canvas.present"], auth: { token } };
      return request("connect", { minProtocol: 4, maxProtocol: 4, client, device, ...offer });
    });
    await page.evaluate(() => {
      const { answer } = globalThis as unknown as { answer(frame: string): Promise<object | undefined> };
      const socket = new WebSocket(`ws://${location.host}`);
      return new Promise((connected) => {
        socket.onmessage = async ({ data }) => {
          if (data.includes("hello-ok")) connected(true);
          const reply = await answer(data);
          if (reply) socket.send(JSON.stringify(reply));
        };
      });
    });
  }

  test("a form follows later pushes, and answers the session that drew it", async ({ page, model }) => {
    const view = await page.context().newPage();
    await view.setViewportSize({ width: 390, height: 500 });
    await connectNode(page, (url) => view.goto(url));
    const form = components(
      { id: "root", component: "Column", children: ["day", "send"] },
      { id: "day", component: "DateTimeInput", label: "Day", enableDate: true, value: { path: "/day" } },
      { id: "send", component: "Button", child: "word", action: { event: { name: "book" } } },
      { id: "word", component: "Text", text: "Book" },
    );
    expect(await canvas(page, model, { ...push(create, form), node: "phone" })).toContain("is shown");
    await view.getByLabel("Day", { exact: true }).fill("2027-03-01");
    await canvas(page, model, push(components({ id: "word", component: "Text", text: "Book it" })));
    model.reply("Noted.");
    await view.getByRole("button", { name: "Book it" }).click();
    await expect(view.getByText("Sent")).toBeVisible();
    await expect(page.getByText("Noted.").first()).toBeVisible();
    expect(lastSeen(model)).toContain('"data":{"day":"2027-03-01"}');
    await page.getByText("Sent “book”").click();
    await expect(page.getByRole("definition")).toHaveText("2027-03-01");
    await look(page, "canvas-action");
    if (process.env.SHOTS) await view.screenshot({ path: `${process.env.SHOTS}/canvas-node.png` });
  });
});
