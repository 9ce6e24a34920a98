// A third party's client, which signs with a device key.
import assert from "node:assert/strict";
import { OpenClawClient } from "openclaw-node";

const [port, token] = process.argv.slice(2);
const options = { url: `ws://127.0.0.1:${port}`, autoReconnect: false };

const first = new OpenClawClient({ ...options, token });
assert.ok((await first.connect()).auth.deviceToken);
assert.equal(await first.chatSync("你好 there"), "You said: 你好 there");
await first.disconnect();

// Without the gateway's token, it has only its key and the device token that it saved.
const paired = new OpenClawClient(options);
await paired.connect();
const chunks = await Array.fromAsync(paired.chat("again", { sessionKey: "second" }));
assert.deepEqual(
  [...new Set(chunks.map((chunk) => chunk.type))],
  ["agent_start", "text", "agent_end", "done"],
);
assert.equal(chunks.map((chunk) => chunk.text).join(""), "You said: again");
const { sessions } = await paired.sessions.list();
assert.deepEqual(sessions.map((session) => session.key).sort(), ["agent:main:main", "agent:main:second"]);
await paired.disconnect();
