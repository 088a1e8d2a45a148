import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { onTestFinished } from "vitest";

export const text = (value) => ({ content: [{ type: "text", text: value }] });
export const data = (value) => ({ ...text(JSON.stringify(value)), structuredContent: value });

/** `fields` maps each argument to its JSON type. */
export function tool(name, fields, run, more = {}) {
  const properties = Object.fromEntries(Object.entries(fields).map(([field, type]) => [field, { type }]));
  return { name, description: `Does ${name}.`, inputSchema: { type: "object", properties }, run, ...more };
}

export const readOnly = { annotations: { readOnlyHint: true } };

/** An MCP server on loopback that records every call. Change `tools` or `intercept` while it runs. */
export async function mcpServer(tools, { pageSize = 1000, stuckCursor = false, capabilities = {}, extend } = {}) {
  const upstream = { tools, calls: [], listings: 0, intercept: undefined };
  const handler = createMcpHandler(() => {
    const server = new Server(
      { name: "fixture", version: "1" },
      { capabilities: { tools: { listChanged: true }, ...capabilities } },
    );
    server.setRequestHandler("tools/list", ({ params }) => {
      upstream.listings += 1;
      const start = stuckCursor ? 0 : Number(params?.cursor ?? 0);
      const page = upstream.tools.slice(start, start + pageSize).map(({ run: _run, ...definition }) => definition);
      return {
        tools: page,
        nextCursor: start + pageSize < upstream.tools.length ? String(start + pageSize) : undefined,
      };
    });
    server.setRequestHandler("tools/call", ({ params }, context) => {
      const headers = Object.fromEntries(context.http.req.headers);
      upstream.calls.push({ name: params.name, arguments: params.arguments, meta: params._meta, headers });
      return upstream.tools.find(({ name }) => name === params.name).run(params.arguments, context.mcpReq);
    });
    extend?.(server);
    return server;
  });
  const respond = async (request) => (await upstream.intercept?.(request)) ?? handler.fetch(request);
  const http = createServer(getRequestListener(respond, { overrideGlobalObjects: false }));
  await once(http.listen(0, "127.0.0.1"), "listening");
  const { port } = http.address();
  const stop = () => new Promise((resolve) => http.close(resolve).closeAllConnections());
  onTestFinished(() => handler.close().then(stop));
  return Object.assign(upstream, {
    url: `http://127.0.0.1:${port}/mcp`,
    notify: handler.notify,
    count: (name) => upstream.calls.filter((call) => call.name === name).length,
    cutConnections: () => http.closeAllConnections(),
    stop,
    restart: () => once(http.listen(port, "127.0.0.1"), "listening"),
  });
}
