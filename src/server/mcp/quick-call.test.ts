import { expect, test } from "vitest";
import { data, mcpServer, readOnly, tool } from "../../sources/mcp/http-server.fixture.ts";
import { serveConfig } from "../serve.fixture.ts";

const envelope = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

test("a plain call gets the very reply that the SDK gives, and a faulty one the SDK's refusal", async () => {
  const tools = [
    tool("get", { id: "string" }, data, readOnly),
    tool("list", {}, () => data([1]), readOnly),
    tool("pay", {}, data),
    tool("fire", {}, data),
  ];
  const upstream = await mcpServer(tools);
  const gateway = await serveConfig({
    sources: { own: { url: upstream.url, trustAnnotations: true, tools: { fire: { roles: ["manager"] } } } },
  });
  async function reply(name, args, { meta, headers } = {}) {
    const response = await gateway.post(
      "alice",
      { method: "tools/call", params: { name, arguments: args, _meta: { ...envelope, ...meta } } },
      { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name, ...headers },
    );
    return [
      response.status,
      response.headers.get("content-type"),
      JSON.parse((await response.text()).replace(/call_[\w-]+/g, "ID")),
    ];
  }
  for (const [name, args] of [["get", { id: "7" }], ["get", { id: [7] }], ["list"], ["pay", {}], ["fire", {}]]) {
    // Any further key in _meta leaves the request to the SDK.
    expect(await reply(name, args)).toEqual(await reply(name, args, { meta: { other: 1 } }));
  }
  expect(upstream.calls).toHaveLength(4);
  for (const headers of [{ "mcp-name": "list" }, { "mcp-method": "tools/list" }, { "content-type": "text/plain" }]) {
    expect((await reply("get", {}, { headers }))[0]).toBeGreaterThanOrEqual(400);
  }
  expect(upstream.calls).toHaveLength(4);
});
