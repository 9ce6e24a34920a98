// OpenClaw's client library at work, with all that it is sent checked against OpenClaw's schema and our own.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createSessionProjection, GatewayClient, reduceSessionProjection } from "@openclaw/gateway-client";
import { Ajv } from "ajv";

const [port, token] = process.argv.slice(2);
const read = (path) => JSON.parse(readFileSync(path, "utf8"));
const theirs = read("node_modules/@openclaw/gateway-protocol/protocol.schema.json");
const ours = read("moltbot.schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false, allErrors: true, schemas: { theirs, ours } });

const THEIR_TYPES = {
  agent: "AgentEvent",
  chat: "ChatEvent",
  "agents.list": "AgentsListResult",
  "logs.tail": "LogsTailResult",
  "models.list": "ModelsListResult",
  "sessions.delete": "SessionsDeleteResult",
  "sessions.resolve": "SessionsResolveResult",
};

function check(pointer, value) {
  if (ajv.validate(pointer, value)) return;
  assert.fail(`${pointer}: ${JSON.stringify(ajv.errors)}\n${JSON.stringify(value)}`);
}

function checkTheirs(type, value) {
  if (type) check(`theirs#/definitions/${type}`, value);
}

const events = [];
const [connected, ended] = [Promise.withResolvers(), Promise.withResolvers()];
const client = new GatewayClient({
  url: `ws://127.0.0.1:${port}`,
  token,
  caps: ["tool-events"],
  onHelloOk: connected.resolve,
  onConnectError: connected.reject,
  onGap: (gap) => ended.reject(new Error(`events were lost: ${JSON.stringify(gap)}`)),
  onEvent(frame) {
    events.push(frame);
    if (frame.event === "chat" && frame.payload.state !== "delta") ended.resolve(frame.payload);
  },
});

async function call(method, params = {}) {
  check(`ours#/methods/${method}/params`, params);
  const result = await client.request(method, params);
  check(`ours#/methods/${method}/result`, result);
  checkTheirs(THEIR_TYPES[method], result);
  return result;
}

const payloads = (name) => events.filter((frame) => frame.event === name).map((frame) => frame.payload);

client.start();
const hello = await connected.promise;
checkTheirs("HelloOk", hello);
check("ours#/methods/connect/result", hello);
assert.equal(hello.protocol, 4);

await call("sessions.subscribe");
const sent = await call("chat.send", { sessionKey: "notes", message: "我的便条?", idempotencyKey: "run-1" });
assert.deepEqual(sent, { runId: "run-1", status: "started" });
const final = await ended.promise;
assert.deepEqual([final.state, final.message.content[0].text], ["final", "It says: 买牛奶"]);
const deltas = payloads("chat").map((chat) => chat.deltaText);
assert.equal(deltas.join(""), "It says: 买牛奶");
const tools = payloads("agent").filter((step) => step.stream === "tool");
assert.deepEqual(
  tools.map(({ data }) => `${data.name} ${data.phase}`),
  ["read start", "read result"],
);

const { messages } = await call("chat.history", { sessionKey: "notes" });
assert.deepEqual(
  messages.map((message) => message.role),
  ["user", "assistant", "toolResult", "assistant"],
);
assert.equal(messages[0].content[0].text, "我的便条?");

// This is how OpenClaw's interfaces merge what they sent, heard and read. Each message must come out once.
const sentLocally = { role: "user", content: [{ type: "text", text: "我的便条?" }] };
const steps = [
  { type: "sendPending", runId: "run-1", message: sentLocally },
  ...payloads("session.message").map(({ message }) => ({ type: "messagePersisted", message })),
  { type: "messagePersisted", message: final.message, envelope: { runId: "run-1" } },
  { type: "snapshotLoaded", messages },
];
const shown = steps.reduce((state, step) => reduceSessionProjection(state, step), createSessionProjection());
assert.deepEqual(shown.messages, messages);

const { sessions } = await call("sessions.list");
assert.equal(sessions.length, 1);
assert.equal(sessions[0].key, "agent:main:notes");
checkTheirs("SessionRow", sessions[0]);

assert.equal((await call("agent.wait", { runId: "run-1" })).status, "ok");
assert.equal((await call("health")).sessions.count, 1);
assert.equal((await call("agents.list")).defaultId, "main");
assert.ok((await call("models.list")).models.some((model) => model.provider === "scripted"));
assert.match((await call("logs.tail")).lines.join("\n"), /started on/);
await call("sessions.patch", { key: "notes", label: "Shopping" });
assert.equal((await call("sessions.resolve", { label: "Shopping" })).key, "agent:main:notes");
assert.equal((await call("sessions.delete", { key: "notes" })).deleted, true);
await assert.rejects(client.request("no.such.method"), { gatewayCode: "INVALID_REQUEST" });

for (const frame of events) {
  checkTheirs("EventFrame", frame);
  // OpenClaw sends `sessionKey` in `agent` events too, but its schema has no room for it.
  const payload = frame.event === "agent" ? { ...frame.payload, sessionKey: undefined } : frame.payload;
  checkTheirs(THEIR_TYPES[frame.event], JSON.parse(JSON.stringify(payload)));
  check("ours", frame);
  check(`ours#/events/${frame.event}`, frame.payload);
}
assert.throws(() => checkTheirs("ChatEvent", { ...final, runId: 1 }), /must be string/);
assert.throws(() => check("ours#/events/chat", { ...final, runId: 1 }), /must be string/);
client.stop();
