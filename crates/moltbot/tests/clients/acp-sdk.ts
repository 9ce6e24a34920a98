// The official ACP SDK as an editor, with all that it is sent checked against the protocol's schema.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { Ajv2020 } from "ajv/dist/2020.js";

const [binary, cwd] = process.argv.slice(2);
const acp = JSON.parse(readFileSync("node_modules/@agentclientprotocol/sdk/schema/v1/schema.json", "utf8"));
const ajv = new Ajv2020({ strict: false, validateFormats: false, schemas: { acp } });

function check(method, suffix, value) {
  const type = Object.keys(acp.$defs).find((it) => acp.$defs[it]["x-method"] === method && suffix.test(it));
  assert(ajv.validate(`acp#/$defs/${type}`, value), `${ajv.errorsText()}\n${JSON.stringify(value)}`);
}

/** Runs `work` against a new process, and returns the updates that it sent. */
async function inEditor(work, react = (_update, _agent) => {}) {
  const child = spawn(binary, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const [methods, output, updates] = [new Map(), [], []];
  const [forSdk, forSchema] = Readable.toWeb(child.stdout).tee();
  const reading = Array.fromAsync(forSchema).then((chunks) => output.push(...chunks));
  const wire = ndJsonStream(Writable.toWeb(child.stdin), forSdk);
  const sent = new TransformStream({
    transform(message, next) {
      if (message.method) methods.set(message.id, message.method);
      next.enqueue(message);
    },
  });
  sent.readable.pipeTo(wire.writable).catch(() => {});

  let agent = null;
  await client({ name: "test" })
    .onNotification("session/update", ({ params }) => {
      updates.push(params.update);
      react(params, agent);
    })
    .onRequest("session/request_permission", ({ params }) => {
      questions.push(params.toolCall.title);
      const { optionId } = params.options.find((option) => option.kind === "allow_once");
      return { outcome: { outcome: "selected", optionId } };
    })
    .connectWith({ readable: wire.readable, writable: sent.writable }, async (context) => {
      agent = context;
      const hello = await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION });
      assert.equal(hello.agentCapabilities.loadSession, true);
      await work(agent);
    });
  child.stdin.end();
  const [[code]] = await Promise.all([once(child, "close"), reading]);
  assert.equal(code, 0);

  for (const line of Buffer.concat(output).toString().trimEnd().split("\n")) {
    const { id, method, params, result } = JSON.parse(line);
    if (method) check(method, /(Request|Notification)$/, params);
    else check(methods.get(id), /Response$/, result);
  }
  return updates;
}

const questions = [];
const texts = (updates, kind) =>
  updates.filter((it) => it.sessionUpdate === kind).map((it) => it.content.text);
let sessionId = "";
const say = async (agent, text) =>
  (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason;

const live = await inEditor(
  async (agent) => {
    ({ sessionId } = await agent.request("session/new", { cwd, mcpServers: [] }));
    assert.equal(await say(agent, "edit"), "end_turn");
    assert.equal(await say(agent, "stall"), "cancelled");
  },
  ({ update }, agent) => {
    if (update.content?.text?.includes("Hold")) agent.notify("session/cancel", { sessionId });
  },
);
assert.deepEqual(questions, ["May Moltbot change ~/project?"]);
assert.equal(texts(live, "agent_thought_chunk").join(""), "Simple.");
assert.match(texts(live, "agent_message_chunk").join(""), /^Edited\.Hold/);
const edit = live.find((update) => update.kind === "edit");
assert.deepEqual(edit.content, [{ type: "diff", path: `${cwd}/a.txt`, oldText: "old", newText: "new" }]);

const replayed = await inEditor(async (agent) => {
  const { sessions } = await agent.request("session/list", { cwd });
  assert.deepEqual(
    sessions.map((it) => [it.sessionId, it.title]),
    [[sessionId, "edit"]],
  );
  await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  assert.equal(await say(agent, "again"), "end_turn");
});
assert.deepEqual(texts(replayed, "user_message_chunk"), ["edit", "stall"]);
assert.deepEqual(
  replayed.find((update) => update.kind === "edit"),
  edit,
);
