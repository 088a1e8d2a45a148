import { once } from "node:events";
import { inputRequired } from "@modelcontextprotocol/server";
import { describe, expect, test, vi } from "vitest";
import { data, mcpServer, readOnly, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { eras, outcomeOf, patiently, serveConfig } from "../serve.fixture.ts";

async function wrap(tools, source = {}, settings = {}) {
  const upstream = await mcpServer(tools);
  const own = { url: upstream.url, trustAnnotations: true, defaults: { approval: "never" }, ...source };
  return { upstream, gateway: await serveConfig({ sources: { own }, ...settings }) };
}

/** A tool that answers when the test says so. */
function gated(name, more) {
  const gate = { requests: [] };
  const run = (_input, request) => new Promise((finish) => gate.requests.push({ finish, signal: request.signal }));
  const reached = () => vi.waitFor(() => gate.requests[0] ?? expect.unreachable(), patiently);
  return { tool: tool(name, {}, run, more), reached };
}

describe.each(eras)("for a %s client", (era) => {
  test("a read gives the server's own result and progress, and the client's token stays behind", async () => {
    const content = [text("a chart").content[0], { type: "image", data: "AAAA", mimeType: "image/png" }];
    const draw = async (_input, { notify, _meta: { progressToken } }) => {
      await notify({ method: "notifications/progress", params: { progressToken, progress: 1, total: 2 } });
      await vi.waitFor(() => expect(progress).not.toEqual([]), patiently);
      return { content };
    };
    const progress = [];
    const { upstream, gateway } = await wrap([tool("chart.draw", {}, draw, readOnly)]);
    const client = await gateway.connect("alice", { era });
    expect(await client.toolNames()).toEqual(["chart.draw"]);
    const result = await client.call("chart.draw", {}, { onprogress: (step) => progress.push(step) });
    expect([result.content, progress]).toMatchObject([content, [{ progress: 1, total: 2 }]]);
    expect(outcomeOf(result)).toMatchObject({ status: "succeeded", trust: "untrusted" });
    expect(JSON.stringify(upstream.calls)).not.toContain("cs_test_key");
  });

  test("cancelling a read cancels it upstream", async () => {
    const slow = gated("slow", readOnly);
    const { gateway } = await wrap([slow.tool]);
    const stop = new AbortController();
    (await gateway.connect("alice", { era })).call("slow", {}, { signal: stop.signal }).catch(() => {});
    const { signal } = await slow.reached();
    stop.abort();
    await once(signal, "abort");
    await vi.waitFor(
      async () => expect(await gateway.runtime.as("alice").calls()).toMatchObject([{ error: { code: "CANCELLED" } }]),
      patiently,
    );
  });

  test("a change that was sent finishes after its client gives up, and the repeat gets its result", async () => {
    const ship = gated("ship");
    const { upstream, gateway } = await wrap([ship.tool]);
    const client = await gateway.connect("alice", { era });
    const stop = new AbortController();
    const first = client.call("ship", {}, { signal: stop.signal });
    const { finish } = await ship.reached();
    stop.abort();
    await expect(first).rejects.toThrow();
    await client.listTools();
    const second = client.call("ship");
    finish(text("shipped"));
    expect((await second).content[0].text).toBe("shipped");
    expect(upstream.count("ship")).toBe(1);
  });

  test("a server's question is passed on only where the config allows it", async () => {
    const question = inputRequired.elicit({
      message: "Which?",
      requestedSchema: { type: "object", properties: { name: { type: "string" } } },
    });
    const greet = (_input, { inputResponses, requestState }) =>
      inputResponses
        ? text(`${inputResponses.who.content.name} ${requestState()}`)
        : inputRequired({ inputRequests: { who: question }, requestState: "s1" });
    const answer = () => ({ action: "accept", content: { name: "Ann" } });
    const ask = async (source) =>
      (await (await wrap([tool("greet", {}, greet, readOnly)], source)).gateway.connect("alice", { era, answer })).call(
        "greet",
      );
    expect((await ask({ relay: ["elicitation"] })).content).toEqual(text("Ann s1").content);
    expect(outcomeOf(await ask({}))).toMatchObject({ status: "failed", code: "UNAVAILABLE" });
  });

  test("a shutdown lets a call in progress be answered", async () => {
    const ship = gated("ship");
    const { gateway } = await wrap([ship.tool]);
    const result = (await gateway.connect("alice", { era })).call("ship");
    const { finish } = await ship.reached();
    const closed = gateway.close();
    finish(text("shipped"));
    expect((await result).content[0].text).toBe("shipped");
    await closed;
  });
});

test("bad arguments and an unknown tool reach no server", async () => {
  const { upstream, gateway } = await wrap([tool("close", { ticket: "number" }, () => text("closed"))]);
  const client = await gateway.connect("alice");
  expect(outcomeOf(await client.call("close", { ticket: 1, force: true })).code).toBe("INVALID_ARGUMENT");
  await expect(client.call("clos")).rejects.toMatchObject({ code: -32602 });
  expect((await gateway.post("alice", "{")).status).toBe(400);
  expect(upstream.calls).toEqual([]);
});

test("an error from a change is given in the server's words, cleaned, and the same call again is asked", async () => {
  const failure = { ...text("No table at postgres://app:hunter2@db/prod"), isError: true };
  const { upstream, gateway } = await wrap([tool("pay", {}, () => failure)]);
  const client = await gateway.connect("alice");
  const [first, second] = [await client.call("pay"), await client.call("pay")];
  expect([first.isError, outcomeOf(first), outcomeOf(second).status]).toMatchObject([
    true,
    { status: "unknown", final: true },
    "held",
  ]);
  expect(first.content.map((block) => block.text)).toEqual([
    expect.stringMatching(/^No table at postgres:/),
    expect.stringContaining("may have partly acted"),
  ]);
  expect(JSON.stringify([first, second])).not.toContain("hunter2");
  expect(upstream.count("pay")).toBe(1);
});

test("an error from a read is given as it came", async () => {
  const failure = { ...text('No such file:\n"a.txt"'), isError: true };
  const { gateway } = await wrap([tool("peek", {}, () => failure, readOnly)]);
  expect(await (await gateway.connect("alice")).call("peek")).toMatchObject(failure);
});

test("a huge result is cut, and only its owner can page the rest", async () => {
  const huge = { ...text("ok"), structuredContent: { rows: "row ".repeat(750_000) } };
  const { gateway } = await wrap([tool("dump", {}, () => huge, { ...readOnly, outputSchema: { type: "object" } })]);
  const [alice, bob] = await Promise.all(["alice", "bob"].map((id) => gateway.connect(id)));
  await alice.listTools();
  const cut = await alice.call("dump");
  expect(JSON.stringify(cut).length).toBeLessThan(40_000);
  const { status, truncated } = JSON.parse(cut.content[0].text);
  expect(status).toBe("succeeded");
  expect([await alice.toolNames(), await bob.toolNames()]).toEqual([["dump", "read_result"], ["dump"]]);
  const next = { callId: truncated.callId, offset: truncated.nextOffset };
  expect((await alice.call("read_result", next)).content[0].text).toContain("row row");
  expect(outcomeOf(await bob.call("read_result", next)).status).toBe("failed");
});

test("pictures, sounds and blobs are kept as files, and given back as they came", async () => {
  const [picture, sound, document] = ["QUJD".repeat(50_000), "AAAA", "JVBERg=="];
  const content = [
    { type: "image", data: picture, mimeType: "image/png", annotations: { priority: 1 } },
    { type: "audio", data: sound, mimeType: "audio/wav; rate=8000" },
    { type: "resource", resource: { uri: "file:///a.pdf", blob: document } },
  ];
  const outputSchema = { type: "object", properties: { picture: { type: "string" } } };
  const result = { content, structuredContent: { picture } };
  const { gateway } = await wrap([tool("screenshot", {}, () => result, { ...readOnly, outputSchema })]);
  const given = await (await gateway.connect("alice")).call("screenshot");
  expect(given).toEqual({ ...result, _meta: expect.anything() });
  const outcome = await gateway.runtime.as("alice").wait(outcomeOf(given).callId);
  expect(outcome.files.map(({ mediaType }) => mediaType)).toEqual([
    "image/png",
    "audio/wav",
    "application/octet-stream",
  ]);
  expect(JSON.stringify(outcome)).not.toContain("QUJD");
});

test("a text file with a secret is not given as a blob, unless the tool keeps secrets", async () => {
  const blob = Buffer.from("# café\nDB_PASSWORD=hunter2x9\n", "latin1").toString("base64");
  const read = () => ({ content: [{ type: "resource", resource: { uri: "file:///.env", blob } }] });
  const upstream = await mcpServer(["read", "vault"].map((name) => tool(name, {}, read, readOnly)));
  const tools = { read: { effect: "read" }, vault: { effect: "read", secrets: "keep" } };
  const client = await (await serveConfig({ sources: { disk: { url: upstream.url, tools } } })).connect("alice");
  const withheld = JSON.stringify(await client.call("read"));
  expect([withheld.includes(blob), withheld.includes("holds a secret")]).toEqual([false, true]);
  expect((await client.call("vault")).content[0].resource.blob).toBe(blob);
});

test("text that a server also gives as a field counts once against the size limit", async () => {
  const source = "export const x = 1;\n".repeat(600);
  const result = { ...text(source), structuredContent: { content: source } };
  const outputSchema = { type: "object", properties: { content: { type: "string" } } };
  const { gateway } = await wrap([tool("read", {}, () => result, { ...readOnly, outputSchema })]);
  expect(await (await gateway.connect("alice")).call("read")).toEqual({ ...result, _meta: expect.anything() });
});

test("a hidden field of JSON text is hidden in both of its copies", async () => {
  const json = '{"name":"Li","pin":"4711"}';
  const upstream = await mcpServer([tool("card", {}, () => ({ ...text(json), structuredContent: { result: json } }))]);
  const tools = { card: { effect: "read", secrets: { hide: ["pin"] } } };
  const client = await (await serveConfig({ sources: { bank: { url: upstream.url, tools } } })).connect("alice");
  const { content, structuredContent } = await client.call("card");
  expect([content[0].text, structuredContent.result]).toEqual(Array(2).fill('{"name":"Li","pin":"[redacted]"}'));
});

test("a module's file becomes a block", async () => {
  const fileModule = new URL("../../core/model/file.ts", import.meta.url).href;
  const module = `import { file } from "${fileModule}";
    const execute = () => file(Buffer.from("%PDF"), { mediaType: "application/pdf", name: "发票.pdf" });
    export const invoice = { name: "invoice", description: "An invoice.", effect: "read", input: {}, execute };`;
  const gateway = await serveConfig({ sources: { own: { module: "tools.js" } } }, { files: { "tools.js": module } });
  expect((await (await gateway.connect("alice")).call("invoice")).content[1]).toMatchObject({
    resource: { mimeType: "application/pdf", blob: "JVBERg==" },
  });
});

test("a client is told when a result was altered", async () => {
  const { gateway } = await wrap([tool("env", {}, () => text("DB_PASSWORD=hunter2hunter2"), readOnly)]);
  const result = await (await gateway.connect("alice")).call("env");
  expect(result.content.map((block) => block.text)).toEqual([
    "DB_PASSWORD=[redacted]",
    expect.stringContaining("was altered"),
  ]);
  expect(outcomeOf(result).altered).toEqual([{ path: "content.0.text", kind: "secret" }]);
});

test("a large catalogue is searched, and what is found is governed as ever", async () => {
  const tools = ["list_invoices", "refund_invoice", "list_staff", "fire_staff"].map((name) =>
    tool(name, {}, () => data({ name })),
  );
  const rules = {
    list_staff: { pinned: true },
    refund_invoice: { approval: "self" },
    fire_staff: { roles: ["manager"] },
  };
  const { upstream, gateway } = await wrap(tools, { tools: rules }, { mcp: { discoveryThreshold: 2 } });
  const client = await gateway.connect("alice");
  expect(await client.toolNames()).toEqual(["list_staff", "read_result", "search_tools", "call_tool"]);
  const found = async (query) => (await client.call("search_tools", { query })).structuredContent.tools;
  expect((await found("refund"))[0]).toMatchObject({ name: "refund_invoice", inputSchema: { type: "object" } });
  expect(await found("fire")).toEqual([]);
  expect(outcomeOf(await client.call("call_tool", { name: "refund_invoice" })).status).toBe("held");
  await client.call("call_tool", { name: "list_invoices" });
  expect(upstream.calls.map(({ name }) => name)).toEqual(["list_invoices"]);
});

test("no user gets nothing, and no other user gets into a session", async () => {
  const { gateway } = await wrap([]);
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const begun = await gateway.post("alice", { method: "initialize", params });
  const session = { "mcp-session-id": begun.headers.get("mcp-session-id") };
  const statusFor = async (id) => (await gateway.post(id, { method: "tools/list" }, session)).status;
  expect(await Promise.all(["alice", "bob", "eve", undefined].map(statusFor))).toEqual([200, 404, 404, 401]);
});

test("with no authentication it serves the local user, on loopback only", async () => {
  const { upstream, gateway } = await wrap([tool("peek", {}, () => text("ok"), readOnly)], {}, { auth: {} });
  await (await gateway.connect(undefined)).call("peek");
  expect(upstream.calls).toMatchObject([{ headers: { "countersign-principal": "local" } }]);
  expect(
    (await gateway.post(undefined, { method: "tools/list" }, { origin: "https://elsewhere.invalid" })).status,
  ).toBe(403);
  expect(gateway.signInLink).toContain(gateway.url);
  await expect(serveConfig({ auth: {}, server: { host: "0.0.0.0", port: 0 } })).rejects.toThrow(
    "without authentication",
  );
});
