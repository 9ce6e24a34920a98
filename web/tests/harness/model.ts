import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** Text, reasoning, a tool call, or a wait for the test. */
type Step = string | { thinking: string } | { call: string; args: object } | Promise<void>;

export const MODEL_KEY = "sk-scripted-0123456789abcdef";

/** A step that holds a reply until `release` is called. */
export function gate() {
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  return { held, release };
}

/** A server of OpenAI's chat completions on loopback, which says what the test tells it to. */
export class ScriptedModel {
  readonly requests: { messages: { role: string; content: unknown }[]; [field: string]: unknown }[] = [];
  readonly #replies: Step[][] = [];
  readonly #server = createServer((request, response) => this.#answer(request, response));

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  get url() {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/v1`;
  }

  /** Adds the answer to one request. */
  reply(...steps: Step[]) {
    this.#replies.push(steps);
    return this;
  }

  async #answer(request: IncomingMessage, response: ServerResponse) {
    const refuse = (status: number, message: string) =>
      response.writeHead(status).end(JSON.stringify({ error: { message } }));
    if (request.headers.authorization !== `Bearer ${MODEL_KEY}`) return refuse(401, "Incorrect API key");
    this.requests.push((await json(request)) as ScriptedModel["requests"][number]);
    const steps = this.#replies.shift();
    if (!steps) return refuse(400, "the script has run out");

    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    const send = (delta: object, finish_reason?: string, usage?: object) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`);
    let calls = 0;
    for (const step of steps) {
      if (step instanceof Promise) await step;
      else if (typeof step === "string") send({ content: step });
      else if ("thinking" in step) send({ reasoning_content: step.thinking });
      else {
        const id = `call_${this.requests.length}_${calls}`;
        const called = { name: step.call, arguments: JSON.stringify(step.args) };
        send({ tool_calls: [{ index: calls++, id, type: "function", function: called }] });
      }
    }
    send({}, calls ? "tool_calls" : "stop", { prompt_tokens: 1200, completion_tokens: 80 });
    response.end("data: [DONE]\n\n");
  }
}
