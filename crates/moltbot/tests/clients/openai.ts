// OpenAI's SDK against the HTTP API.
import assert from "node:assert/strict";
import OpenAI from "openai";

const [port, apiKey] = process.argv.slice(2);
const openai = new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey, maxRetries: 0 });
const model = "moltbot";
const asking = (content) => ({ model, messages: [{ role: "user", content }] });

const completion = await openai.chat.completions.create(asking("你好 one"));
assert.equal(completion.choices[0].message.content, "You said: 你好 one");
assert.equal(completion.choices[0].finish_reason, "stop");
assert.ok(completion.usage.total_tokens > 0);

const streamed = { ...asking("two"), stream: true, stream_options: { include_usage: true } };
const chunks = await Array.fromAsync(await openai.chat.completions.create(streamed));
assert.equal(chunks.map((chunk) => chunk.choices[0]?.delta.content).join(""), "You said: two");
assert.ok(chunks.at(-1).usage.total_tokens > 0);

const gathered = await openai.chat.completions.stream(asking("three")).finalChatCompletion();
assert.equal(gathered.choices[0].message.content, "You said: three");
assert.equal(gathered.choices[0].finish_reason, "stop");

const response = await openai.responses.create({ model, input: "four" });
assert.deepEqual([response.status, response.output_text], ["completed", "You said: four"]);

let snapshot = "";
const stream = openai.responses.stream({ model, input: "five", previous_response_id: response.id });
stream.on("response.output_text.delta", (event) => {
  snapshot = event.snapshot;
});
const followUp = await stream.finalResponse();
assert.deepEqual([snapshot, followUp.output_text], ["You said: five", "You said: five"]);

const models = await Array.fromAsync(openai.models.list());
assert.ok(models.some(({ id }) => id === "moltbot/main"));
assert.equal((await openai.models.retrieve("moltbot/main")).id, "moltbot/main");

const stranger = openai.withOptions({ apiKey: "wrong" });
await assert.rejects(stranger.chat.completions.create(asking("six")), OpenAI.AuthenticationError);
