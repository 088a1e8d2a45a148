import { expect, test } from "vitest";
import { data, mcpServer, readOnly, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { serveConfig } from "../serve.fixture.ts";

const capabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
const envelope = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", [capabilitiesKey]: {} };

async function gatewayWithTools() {
  const upstream = await mcpServer([
    tool("get", { id: "string" }, data, readOnly),
    tool("list", {}, () => ({ content: [], structuredContent: [1] }), readOnly),
    tool("fail", {}, () => ({ ...text("No such order."), isError: true }), readOnly),
    tool("note", {}, () => text("noted")),
    tool("pay", {}, data),
    tool("fire", {}, data),
  ]);
  const tools = { fire: { roles: ["manager"] }, note: { approval: "never" } };
  const gateway = await serveConfig({ sources: { own: { url: upstream.url, trustAnnotations: true, tools } } });
  async function reply(name, args, { meta, headers, message } = {}) {
    const response = await gateway.post(
      "alice",
      { method: "tools/call", params: { name, arguments: args, _meta: { ...envelope, ...meta } }, ...message },
      { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name, ...headers },
    );
    const body = JSON.parse((await response.text()).replace(/(call|apr)_[\w-]+/g, "ID"));
    return { status: response.status, type: response.headers.get("content-type"), body };
  }
  return { upstream, reply };
}

test("a plain call gets the very reply that the SDK gives, and runs once", async () => {
  const { upstream, reply } = await gatewayWithTools();
  for (const [name, args] of [["get", { id: "7" }], ["get", { id: [] }], ["list"], ["fail"], ["pay", {}], ["fire"]]) {
    // A call that asks for progress is left to the SDK.
    expect(await reply(name, args), name).toEqual(await reply(name, args, { meta: { progressToken: 1 } }));
  }
  expect(upstream.calls.map(({ name }) => name)).toEqual(["get", "get", "list", "list", "fail", "fail"]);
});

test("a plain call's key, in a header or in _meta, finds its first result", async () => {
  const { upstream, reply } = await gatewayWithTools();
  const byHeader = (key) => ({ headers: { "idempotency-key": key } });
  for (const more of [byHeader("a"), { meta: { "countersign/idempotencyKey": "a" } }, byHeader("b")]) {
    expect((await reply("note", {}, more)).body.result.content[0].text).toBe("noted");
  }
  expect(upstream.count("note")).toBe(2);
});

test.each([
  { headers: { "mcp-name": "list" } },
  { headers: { "mcp-method": "tools/list" } },
  { headers: { "mcp-protocol-version": "2025-11-25" } },
  { headers: { "content-type": "text/plain" } },
  { meta: { [capabilitiesKey]: undefined } },
  { meta: { [capabilitiesKey]: { elicitation: 1 } } },
  { meta: { "io.modelcontextprotocol/clientInfo": { name: 1 } } },
  { message: { id: 1.5 } },
  { message: { jsonrpc: "1.0" } },
])("a faulty call is refused and not run: %j", async (fault) => {
  const { upstream, reply } = await gatewayWithTools();
  const { status, body } = await reply("get", { id: "7" }, fault);
  expect([status >= 400, "error" in body, upstream.calls]).toEqual([true, true, []]);
});
