// An MCP server as the SDK's documentation builds one. Its tools do no work, so every added cost shows in full.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { type CallToolResult, createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const inputSchema = z.object({ id: z.string() });

function order({ id }: { id: string }): CallToolResult {
  return { content: [{ type: "text", text: JSON.stringify({ id, status: "shipped", cents: 4200 }) }] };
}

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "orders", version: "1" });
  server.registerTool("get_order", { description: "Get an order.", inputSchema }, order);
  server.registerTool("ship_order", { description: "Ship an order.", inputSchema }, order);
  return server;
});

const http = createServer(toNodeHandler(handler)).listen(0, "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`);
});
