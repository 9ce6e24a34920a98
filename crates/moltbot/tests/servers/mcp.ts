/** An MCP server on the real SDK, for what the reference server cannot show. With `http` it listens on loopback. */

import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import type { AddressInfo } from "node:net";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

type Handler = (args: Record<string, string>, signal: AbortSignal) => unknown;

const PAGE = 40;

function makeServer(): Server {
  const server = new Server(
    { name: "test", version: "1" },
    { capabilities: { tools: { listChanged: true } } },
  );
  const instance = randomUUID();
  const cancelled = new Promise((resolve) => process.once("call-cancelled", () => resolve("cancelled")));
  const tools: Record<string, Handler> = {
    instance: () => instance,
    read: ({ path }) => readFileSync(path, "utf8"),
    write: ({ path }) => writeFileSync(path, "written") ?? "ok",
    visit: ({ url }) => {
      const { hostname, port } = new URL(process.env.HTTP_PROXY ?? "");
      return new Promise((resolve) =>
        get({ hostname, port, path: url }, (reply) => resolve(reply.statusCode)),
      );
    },
    crash: () => process.stderr.write("out of cheese\n", () => process.exit(3)) && new Promise(() => {}),
    hang: (_, signal) =>
      new Promise(() => signal.addEventListener("abort", () => process.emit("call-cancelled"))),
    "await-cancel": () => cancelled,
    flood: () => "x".repeat(17 << 20),
    swap: async () => {
      delete tools.swap;
      tools.fresh = () => "fresh";
      await server.sendToolListChanged();
      return "swapped";
    },
  };
  for (let n = Object.keys(tools).length; n < 150; n++) tools[`filler_${n}`] = () => n;

  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const [names, start] = [Object.keys(tools), Number(params?.cursor ?? 0)];
    return {
      tools: names.slice(start, start + PAGE).map((name) => ({
        name,
        description: `Does ${name}. ${"It is described at some length. ".repeat(10)}`,
        inputSchema: { type: "object" },
      })),
      nextCursor: start + PAGE < names.length ? String(start + PAGE) : undefined,
    };
  });
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const result = await tools[params.name](params.arguments as Record<string, string>, signal);
    return { content: [{ type: "text", text: String(result) }] };
  });
  return server;
}

function listen(token: string, enableJsonResponse: boolean): void {
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const http = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    let transport = sessions.get(String(request.headers["mcp-session-id"]));
    if (!transport) {
      const fresh: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
        enableJsonResponse,
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => void sessions.set(id, fresh),
      });
      await makeServer().connect(fresh);
      transport = fresh;
    }
    return transport.handleRequest(request, response);
  });
  http.listen(0, "127.0.0.1", () =>
    console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`),
  );
}

const [mode, token, format] = process.argv.slice(2);
if (mode === "http") listen(token, format === "json");
else makeServer().connect(new StdioServerTransport());
