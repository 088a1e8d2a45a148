import { expect, test } from "vitest";
import { data, mcpServer, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { keyOf, serveConfig } from "../serve.fixture.ts";

test("a config's `secrets` and `html` reach MCP and HTTP clients, and neither can send a placeholder", async () => {
  const page = "<p>M&uuml;ller</p>";
  const upstream = await mcpServer([
    tool("file", {}, () => text(`${page}\npassword=hunter2`)),
    tool("page", {}, () => text(page)),
    tool("person", {}, () => data({ name: "Li", ssn: "078051120" })),
    tool("listed", {}, () => text('[{"name":"Li","ssn":"078051120"}]')),
    tool("send", { body: "string" }, () => text("sent")),
  ]);
  const tools = {
    file: { effect: "read", secrets: "keep" },
    page: { effect: "read", html: "text" },
    person: { effect: "read" },
    listed: { effect: "read" },
    send: { approval: "never" },
  };
  const defaults = { secrets: { hide: ["ssn"] } };
  const gateway = await serveConfig({ sources: { own: { url: upstream.url, tools, defaults } } });
  const client = await gateway.connect("alice");
  const overHttp = async (name, args = {}) => {
    const headers = { authorization: `Bearer ${keyOf("alice")}`, "content-type": "application/json" };
    const body = JSON.stringify({ name, arguments: args });
    return (await fetch(`${gateway.url}/api/calls`, { method: "POST", headers, body })).json();
  };

  expect((await client.call("file")).content).toEqual([{ type: "text", text: `${page}\npassword=hunter2` }]);
  expect((await client.call("page")).content[0].text).toBe("Müller");
  expect((await client.call("listed")).content[0].text).toBe('[{"name":"Li","ssn":"[redacted]"}]');
  expect(await overHttp("person")).toMatchObject({
    output: { structuredContent: { name: "Li", ssn: "[redacted]" } },
    altered: [{ path: "structuredContent.ssn", kind: "secret" }],
  });
  const reads = upstream.calls.length;
  expect((await client.call("send", { body: "Yours is [redacted]" })).isError).toBe(true);
  expect((await overHttp("send", { body: "[redacted]" })).error.code).toBe("INVALID_ARGUMENT");
  expect(upstream.calls).toHaveLength(reads);
});
