import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { data, mcpServer, tool } from "../sources/mcp/http-server.fixture.ts";
import { createApiKey } from "./auth/api-keys.ts";
import { onLoopback } from "./http/loopback.fixture.ts";
import { clientOf } from "./http/server.fixture.ts";
import { apiKeys, outcomeOf, patiently, principals, serveConfig } from "./serve.fixture.ts";

async function bank(rules = { approval: "never" }, more = {}) {
  const gate = { reached: false, open: Promise.resolve() };
  const upstream = await mcpServer([
    tool("pay", { cents: "number" }, async (input) => {
      gate.reached = true;
      await gate.open;
      return data(input);
    }),
  ]);
  const withRules = (pay, source) => ({ sources: { bank: { url: upstream.url, tools: { pay }, ...source } } });
  const gateway = await serveConfig({ ...withRules(rules), ...more });
  const pay = (cents, who = "alice") => gateway.api(who).call("pay", { cents });
  const stateOf = async ({ callId }) => (await gateway.runtime.operator("test").inspect(callId)).state;
  return { ...gateway, upstream, gate, withRules, pay, stateOf };
}

test("new rules apply to an open MCP session, over the same upstream connection, and each decision names its rules", async () => {
  const { connect, change, withRules, upstream, api, logs } = await bank();
  const client = await connect("alice", { era: "legacy" });
  const before = outcomeOf(await client.call("pay", { cents: 1 }));
  const { listings } = upstream;
  await change(withRules({ approval: { role: "manager" } }));
  const after = outcomeOf(await client.call("pay", { cents: 2 }));
  expect([before.status, after.status, upstream.count("pay"), upstream.listings]).toEqual([
    "succeeded",
    "held",
    1,
    listings,
  ]);

  const [first, second] = logs.flatMap(({ revision }) => revision ?? []);
  expect(first).not.toBe(second);
  const traces = await Promise.all(
    [before, after].map(({ callId }) => api("alice").send(`GET api/calls/${callId}/trace`)),
  );
  expect(traces.map(({ text }) => [text.includes(first), text.includes(second)])).toEqual([
    [true, false],
    [false, true],
  ]);
});

test("a held call meets the new rules when it is approved", async () => {
  const { change, withRules, pay, api, upstream } = await bank({ approval: { role: "manager" } });
  const [small, large] = [await pay(5), await pay(500)];
  await change(withRules({ approval: { role: "manager" }, allow: "input.cents < 100" }));
  for (const held of [small, large]) await api("bob", "person").approve(held);
  expect((await api("alice").outcome(small)).status).toBe("succeeded");
  expect((await api("alice").outcome(large)).error.code).toBe("FORBIDDEN");
  expect(upstream.count("pay")).toBe(1);
});

test.each([
  ["a misspelt tool", ({ withRules }) => withRules({}, { tools: { pey: {} } }), 'Did you mean "pay"'],
  ["a misspelt argument", ({ withRules }) => withRules({ allow: "has(input.cent)" }), 'Did you mean "cents"'],
  ["a missing module", () => ({ sources: { own: { module: "nowhere.ts" } } }), "There is no module"],
  ["a server that can't start", () => ({ sources: { own: { command: "./no-such-server" } } }), "Could not start"],
  [
    "two channels of one name",
    ({ withRules, upstream: { url } }) => ({
      ...withRules({}),
      notify: [1, 2].map(() => ({ type: "slack", name: "n", url })),
    }),
    "notify: Channel 2",
  ],
])("%s is refused, and neither rules nor keys change", async (_, settings, problem) => {
  const gateway = await bank();
  await expect(gateway.change({ ...settings(gateway), auth: { principals, apiKeys: [] } })).rejects.toThrow(problem);
  expect((await gateway.pay(1)).status).toBe("succeeded");
});

test("a call in flight finishes on a server that the new config replaces", async () => {
  const { change, gate, pay, upstream } = await bank();
  let release = () => {};
  gate.open = new Promise((resolve) => {
    release = resolve;
  });
  const running = pay(1);
  await vi.waitFor(() => expect(gate.reached).toBe(true), patiently);
  const other = await mcpServer([{ ...upstream.tools[0], run: data }]);
  await change({ sources: { bank: { url: other.url, tools: { pay: { approval: "never" } } } } });
  expect((await pay(2)).status).toBe("succeeded");
  // Past the moment at which an idle server is closed.
  setTimeout(release, 1200);
  expect((await running).status).toBe("succeeded");
  expect([upstream.count("pay"), other.count("pay")]).toEqual([1, 1]);
});

test.each([
  ["hidden", ({ withRules }) => withRules({ hidden: true })],
  ["removed", () => ({ sources: {} })],
])("a tool that is %s withdraws its held calls", async (_, settings) => {
  const gateway = await bank({ approval: "self" });
  const held = await gateway.pay(1);
  await gateway.change(settings(gateway));
  expect(await gateway.stateOf(held)).toBe("cancelled");
  expect((await gateway.pay(2)).error.code).toBe("UNKNOWN_TOOL");
});

describe("a source that now names another server", () => {
  async function holding() {
    const upstream = await mcpServer([tool("pay", { cents: "number" }, data)]);
    const sources = (region, token = "a") => ({
      moved: { url: upstream.url, headers: { "x-region": region, authorization: token } },
      kept: { url: upstream.url, prefix: "kept_" },
    });
    const gateway = await serveConfig({ sources: sources("east") });
    const held = [await gateway.api("alice").call("pay", { cents: 1 })];
    held.push(await gateway.api("alice").call("kept_pay", { cents: 1 }));
    const fates = ({ runtime }) =>
      Promise.all(held.map(({ callId }) => runtime.as("alice").inspect(callId))).then((calls) =>
        calls.map(({ state, error }) => error?.message ?? state),
      );
    return { gateway, sources, fates };
  }
  const withdrawn = [expect.stringContaining("no longer uses the server"), "held"];

  test("withdraws its held calls at a reload, which a new secret does not", async () => {
    const { gateway, sources, fates } = await holding();
    await gateway.change({ sources: sources("east", "b") });
    expect(await fates(gateway)).toEqual(["held", "held"]);
    await gateway.change({ sources: sources("west") });
    expect(await fates(gateway)).toEqual(withdrawn);
  });

  test("withdraws them at a restart", async () => {
    const { gateway, sources, fates } = await holding();
    await gateway.close();
    expect(await fates(await serveConfig({ sources: sources("west") }, gateway))).toEqual(withdrawn);
  });
});

describe("keys", () => {
  test("a new key with the name of one that has ended does not inherit its grants", async () => {
    const { change, pay, url, runtime, upstream } = await bank({ approval: "self", remember: true });
    for (const who of ["alice", "bob"]) {
      const { approval } = await pay(1, who);
      await runtime.as(who).approve(approval.id, { digest: approval.digest, remember: {} });
    }
    await vi.waitFor(() => expect(upstream.count("pay")).toBe(2), patiently);
    const others = apiKeys.filter(({ name }) => name !== "alice-agent");
    await change({ auth: { principals, apiKeys: others } });
    const { key, entry } = createApiKey({ name: "alice-agent", principal: "alice" });
    await change({ auth: { principals, apiKeys: [entry, ...others] } });
    const successor = clientOf(url, { authorization: `Bearer ${key}` });
    expect((await successor.call("pay", { cents: 2 })).status).not.toBe("succeeded");
    expect([await runtime.as("alice").grants(), (await pay(2, "bob")).status]).toEqual([[], "succeeded"]);
  });

  test("a new one works, and a removed one is refused and loses its held calls", async () => {
    const { change, pay, api, url, stateOf } = await bank({ approval: "self" });
    const [hers, his] = [await pay(1), await pay(1, "bob")];
    const { key, entry } = createApiKey({ name: "new", principal: "alice" });
    await change({ auth: { principals, apiKeys: [entry, ...apiKeys.filter(({ name }) => name !== "alice-agent")] } });
    expect((await api("alice").send("GET api/calls")).status).toBe(401);
    await clientOf(url, { authorization: `Bearer ${key}` }).ok("GET api/calls");
    expect([await stateOf(hers), await stateOf(his)]).toEqual(["cancelled", "held"]);
  });

  test("one that was removed while the server was down loses them too", async () => {
    const { pay, close, folder, withRules } = await bank({ approval: "self" });
    const { callId } = await pay(1);
    await close();
    const auth = { principals, apiKeys: apiKeys.filter(({ name }) => name !== "alice-agent") };
    const { runtime } = await serveConfig({ ...withRules({ approval: "self" }), auth }, { folder });
    expect((await runtime.as("alice").inspect(callId)).state).toBe("cancelled");
  });

  test("removing the last one lets nobody in, and adding the first shuts strangers out", async () => {
    const { change, url } = await bank(undefined, { auth: {} });
    const status = async () => (await clientOf(url).send("GET api/calls")).status;
    expect(await status()).toBe(200);
    await change({ auth: { principals, apiKeys } });
    expect(await status()).toBe(401);
    await change({ auth: {} });
    expect(await status()).toBe(401);
  });
});

test("a new channel is told, and the one that it replaced is not", async () => {
  const heard = [];
  const hook = await onLoopback(async (request, response) => {
    heard.push([request.url, (await json(request)).data.callId]);
    response.end();
  });
  const channel = (path) => ({
    notify: [{ type: "webhook", url: hook + path, secret: `whsec_${btoa("a secret for these tests")}` }],
  });
  const { change, pay } = await bank({ approval: "self" }, channel("/old"));
  await change(channel("/new"));
  const { callId } = await pay(1);
  await vi.waitFor(() => expect(heard).toEqual([["/new", callId]]), patiently);
});

test.each(["own.ts", "own.mjs"])("%s is run again only when it has changed", async (name) => {
  const module = (word) => `import { defineTool } from "countersign";
    let calls = 0;
    export const say = defineTool({ name: "say", description: "Says a word.", effect: "read",
      input: { type: "object", properties: {} }, execute: () => "${word} " + ++calls });`;
  const { change, api, folder } = await serveConfig(
    { sources: { own: { module: name } } },
    { files: { [name]: module("old") } },
  );
  const said = async () => (await api("alice").call("say", {})).output;
  expect(await said()).toBe("old 1");
  await change({ approvalTtlMs: 1000 });
  expect(await said()).toBe("old 2");
  writeFileSync(`${folder}/${name}`, module("new"));
  await change({});
  expect(await said()).toBe("new 1");
});

test("a budget that is added or raised applies at once, and keeps what has been used", async () => {
  const { change, pay, upstream } = await bank();
  const limited = (limit) =>
    change({ budgets: [{ name: "hourly", amounts: { pay: "input.cents" }, limit, window: { ms: 3_600_000 } }] });
  await limited(10);
  expect([(await pay(8)).status, (await pay(7)).error.code]).toEqual(["succeeded", "RATE_LIMITED"]);
  await limited(15);
  expect([(await pay(7)).status, (await pay(1)).error.code]).toEqual(["succeeded", "RATE_LIMITED"]);
  expect(upstream.count("pay")).toBe(2);
});

test("the runtime's own settings are swapped, and one that needs a restart is named", async () => {
  const { change, pay, logs } = await bank();
  await change({ stage: "read", leaseMs: 5000 });
  expect((await pay(1)).status).toBe("failed");
  expect(logs.find(({ level }) => level === "warn").settings).toEqual(["leaseMs"]);
});
