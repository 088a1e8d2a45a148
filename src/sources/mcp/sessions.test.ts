import { randomUUID } from "node:crypto";
import { McpServer, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { mcpServer, text } from "./http-server.fixture.ts";
import { mcpTools } from "./index.ts";

test("a 2025 server that forgets its sessions gets a new one, and the change only once", async () => {
  const sessions = new Map();
  let payments = 0;
  const upstream = await mcpServer([]);
  upstream.intercept = async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("Session not found", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (begun) => void sessions.set(begun, transport),
    });
    const server = new McpServer({ name: "old", version: "1" });
    server.registerTool("pay", { description: "Pays." }, () => text(`payment ${++payments}`));
    await server.connect(transport);
    return transport.handleRequest(request);
  };
  const { tools, close } = await mcpTools({ url: upstream.url });
  onTestFinished(close);
  const pay = () => tools[0].execute({ input: {}, principal: { id: "alice" }, signal: new AbortController().signal });

  expect(await pay()).toBe("payment 1");
  sessions.clear();
  await expect(pay()).rejects.toMatchObject({ name: "Refusal", code: "UNAVAILABLE", retryable: true });
  expect(await pay()).toBe("payment 2");
});
