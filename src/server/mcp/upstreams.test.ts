import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { getRequestListener } from "@hono/node-server";
import { ProtocolError, UrlElicitationRequiredError } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { refuse } from "../../core/model/errors.ts";
import { data, mcpServer, readOnly, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { Upstream } from "../../sources/mcp/upstream.ts";
import { outcomeOf, patiently, serveConfig } from "../serve.fixture.ts";

async function wrap(url, source = {}) {
  const own = { url, trustAnnotations: true, defaults: { approval: "never" }, ...source };
  const gateway = await serveConfig({ sources: { own } });
  return { gateway, client: await gateway.connect("alice") };
}

const failing = (message, _meta) => () => ({ ...text(message), isError: true, _meta });

test("an HTTP+SSE server is served, and a change whose stream is cut is unknown and not resent", async () => {
  const seen = { paid: 0, stream: undefined };
  const results = {
    initialize: {
      protocolVersion: "2024-11-05",
      capabilities: { tools: {} },
      serverInfo: { name: "old", version: "1" },
    },
    "tools/list": { tools: [tool("pay", { cents: "number" })] },
    "tools/call": text("paid"),
  };
  const server = createServer(async (request, response) => {
    if (request.method === "GET") {
      seen.stream = response.writeHead(200, { "content-type": "text/event-stream" });
      return response.write("event: endpoint\r\ndata: /messages\r\n\r\n");
    }
    if (request.url !== "/messages") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    response.writeHead(202).end();
    if (method === "tools/call") seen.paid += 1;
    if (params?.arguments?.cents === 13) return seen.stream.end();
    if (id !== undefined)
      seen.stream.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result: results[method] })}\r\n\r\n`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { client } = await wrap(`http://127.0.0.1:${server.address().port}/sse`);
  const statuses = [];
  for (const cents of [1, 13]) statuses.push(outcomeOf(await client.call("pay", { cents })).status);
  expect([statuses, seen.paid]).toEqual([["succeeded", "unknown"], 2]);
});

test("an address with no MCP server behind it is reported with its status", async () => {
  const upstream = await mcpServer([]);
  upstream.intercept = () => new Response("", { status: 404 });
  const { gateway } = await wrap(upstream.url);
  expect(JSON.stringify(gateway.logs)).toContain("Could not connect to the MCP server: It answered HTTP 404.");
});

test("a server that is down is reported with the reason", async () => {
  const upstream = await mcpServer([]);
  await upstream.stop();
  const { gateway } = await wrap(upstream.url.replace("127.0.0.1", "localhost"));
  expect(JSON.stringify(gateway.logs)).toContain("Could not connect to the MCP server: connect E");
});

test("a tool of a server that has been down since the start is unavailable, not unknown", async () => {
  const upstream = await mcpServer([]);
  await upstream.stop();
  const { client } = await wrap(upstream.url, { prefix: "own_" });
  const result = await client.call("own_pay");
  expect(outcomeOf(result)).toMatchObject({ status: "failed", code: "UNAVAILABLE" });
  expect(JSON.stringify(result.content)).toContain("cannot be reached");
  await expect(client.call("other")).rejects.toThrow("There is no tool named");
});

test("a gzipped reply is read", async () => {
  const upstream = await mcpServer([tool("peek", {}, () => text("plain"), readOnly)]);
  const { client } = await wrap(upstream.url);
  upstream.intercept = async (request) => {
    const reply = {
      jsonrpc: "2.0",
      id: (await request.json()).id,
      result: { ...text("packed"), resultType: "complete" },
    };
    return new Response(gzipSync(JSON.stringify(reply)), {
      headers: { "content-type": "application/json", "content-encoding": "gzip" },
    });
  };
  expect((await client.call("peek")).content).toEqual(text("packed").content);
});

test("a demand for payment or for a visit to a page fails the change, with the reason", async () => {
  const step = { mode: "url", elicitationId: "1", message: "Link your bank.", url: "https://bank.example/link" };
  const upstream = await mcpServer([tool("pay", {}, () => text("paid"))]);
  const { client } = await wrap(upstream.url);
  const { code, message, data } = new UrlElicitationRequiredError([step]);
  for (const [reply, reason] of [
    [() => new Response("", { status: 402 }), "payment required"],
    [
      async (request) =>
        Response.json({ jsonrpc: "2.0", id: (await request.json()).id, error: { code, message, data } }),
      "Link your bank. https://bank.example/link",
    ],
  ]) {
    upstream.intercept = reply;
    const result = await client.call("pay");
    expect([outcomeOf(result).status, JSON.stringify(result.content)]).toEqual([
      "failed",
      expect.stringContaining(reason),
    ]);
  }
});

test("an Mcp-Param header that disagrees with the arguments, or is missing, stops the call", async () => {
  const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
  const upstream = await mcpServer([tool("deploy", {}, () => text("done"), { inputSchema })]);
  const { gateway, client } = await wrap(upstream.url);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  for (const header of [{ "mcp-param-region": "eu" }, {}]) {
    const response = await gateway.post(
      "alice",
      { method: "tools/call", params: { name: "deploy", arguments: { region: "us" }, _meta } },
      { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "deploy", ...header },
    );
    expect([response.status, (await response.json()).error.code]).toEqual([400, -32020]);
  }
  expect(upstream.calls).toEqual([]);
  await client.listTools();
  await client.call("deploy", { region: "us" });
  expect(upstream.calls).toMatchObject([{ headers: { "mcp-param-region": "us" } }]);
});

describe("a server that admits only users with their own tokens", () => {
  async function guarded() {
    const upstream = await mcpServer([tool("pay", {}, () => text("paid"))]);
    const admits = (request) => /^Bearer good-/.test(request.headers.get("authorization"));
    upstream.intercept = (request) => (admits(request) ? undefined : new Response("", { status: 401 }));
    return upstream;
  }

  test("serves its tools, and nobody's call goes out under another's token", async () => {
    const upstream = await guarded();
    const principals = { bob: { Authorization: "Bearer good-bob" }, alice: { Authorization: "Bearer good-alice" } };
    const { gateway, client } = await wrap(upstream.url, { credentials: { principals, otherwise: "shared" } });
    expect(await client.toolNames()).toEqual(["pay"]);
    await client.call("pay");
    expect(outcomeOf(await (await gateway.connect("eve")).call("pay")).code).toBe("FORBIDDEN");
    expect(upstream.calls).toMatchObject([{ headers: { authorization: "Bearer good-alice" } }]);
  });

  test("is stood in for by one tool while nobody has a token", async () => {
    const { client } = await wrap((await guarded()).url, { credentials: {} });
    expect(await client.toolNames()).toEqual(["connect_own"]);
    for (const name of ["connect_own", "pay"])
      expect((await client.call(name)).content[0].text).toContain("no credentials for this user");
  });

  test("is listed by the first caller whose token works", async () => {
    const upstream = new Upstream(
      { url: (await guarded()).url },
      {
        authenticate: ({ principal }) => ({ authorization: `Bearer ${principal.id}` }),
        onUnauthorized: () => Promise.reject(refuse("FORBIDDEN", "Connect again.")),
      },
    );
    onTestFinished(() => upstream.close());
    await expect(upstream.connect()).rejects.toThrow("401");
    const listAs = (id) => upstream.request({ principal: { id } }, async () => [...upstream.tools.keys()]);
    await expect(listAs("expired")).rejects.toThrow("Connect again.");
    expect(await listAs("good-ann")).toEqual(["pay"]);
  });
});

describe("what a server declares in _meta", () => {
  const mark = { "countersign/refusal": { code: "INVALID_ARGUMENT" } };

  test.each([
    ["an error result", failing("No such account", mark)],
    ["a JSON-RPC error", () => Promise.reject(new ProtocolError(-32603, "No such account", mark))],
  ])("makes %s a refusal only where the config believes it", async (_case, answer) => {
    const { url } = await mcpServer([tool("pay", {}, answer)]);
    const pay = async (source) => outcomeOf(await (await wrap(url, source)).client.call("pay"));
    expect(await pay({ trustDeclarations: true })).toMatchObject({ status: "failed", code: "INVALID_ARGUMENT" });
    expect((await pay({})).status).toBe("unknown");
  });

  test("lets a hidden tool settle a change whose reply was lost", async () => {
    const paid = new Map();
    const keyOf = ({ _meta }) => _meta["countersign/idempotencyKey"];
    const pay = ({ cents }, request) => new Promise(() => paid.set(keyOf(request), cents) && upstream.cutConnections());
    const find = (_input, request) =>
      data(
        paid.has(keyOf(request))
          ? { status: "applied", output: { paid: paid.get(keyOf(request)) } }
          : { status: "unsure" },
      );
    const upstream = await mcpServer([
      tool("pay", { cents: "number", payer: "string" }, pay),
      tool("find_payment", { payer: "string" }, find, { _meta: { "countersign/reconciles": "pay" } }),
    ]);
    const { client } = await wrap(upstream.url, {
      trustDeclarations: true,
      tools: { pay: { set: { payer: "principal.id" } } },
    });
    expect(await client.toolNames()).toEqual(["pay"]);
    await vi.waitFor(
      async () => expect((await client.call("pay", { cents: 5 })).structuredContent).toEqual({ paid: 5 }),
      patiently,
    );
    expect(upstream.count("pay")).toBe(1);
    expect(upstream.calls.at(-1)).toMatchObject({
      meta: { "countersign/principal": { id: "alice" }, "countersign/ageMs": expect.any(Number) },
    });
    expect(upstream.calls.at(-1).arguments).toEqual({ payer: "alice" });
    expect(await (await wrap(upstream.url)).client.toolNames()).toEqual(["pay", "find_payment"]);
  });
});

test("a server is reached from a process in which Hono has replaced Request and Response", async () => {
  const upstream = await mcpServer([tool("peek", {}, () => text("plain"), readOnly)]);
  const globals = Object.getOwnPropertyDescriptors(globalThis);
  onTestFinished(
    () => void Object.defineProperties(globalThis, { Request: globals.Request, Response: globals.Response }),
  );
  getRequestListener(() => new Response());
  const { client } = await wrap(upstream.url);
  expect((await client.call("peek")).content).toEqual(text("plain").content);
});
