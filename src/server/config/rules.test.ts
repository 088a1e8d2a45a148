import { describe, expect, test, vi } from "vitest";
import { data, mcpServer, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { restApi, shopDocument } from "../../sources/openapi/api.fixture.ts";
import { patiently, serveConfig, writeConfig } from "../serve.fixture.ts";
import { loadConfig } from "./index.ts";

async function govern(tools, source, options) {
  const upstream = tools && (await mcpServer(tools));
  const gateway = await serveConfig(
    { sources: { own: { ...(upstream && { url: upstream.url }), ...source } } },
    options,
  );
  const call = (id, name, args = {}) =>
    gateway.runtime.as(id).turn({ conversation: "c" }).call({ name, arguments: args });
  const conclusion = async (...args) => call(...args).then(({ status, error }) => error?.code ?? status);
  return { upstream, gateway, call, conclusion };
}

const pay = tool("pay", { cents: "number", payer: "string", reference: "string" }, (input) => data(input));

test("rules decide who may call, with what, and who approves", async () => {
  const rules = {
    allow: "principal.tenant == 'acme'",
    validate: [{ rule: "input.cents > 0", message: "The amount must be positive." }],
    approval: [
      { when: "input.cents / 100 > principal.attributes.limit", needs: { role: "manager" } },
      { needs: "never" },
    ],
  };
  const { upstream, gateway, call, conclusion } = await govern([pay], { tools: { pay: rules } });
  expect(await conclusion("eve", "pay", { cents: 1 })).toBe("FORBIDDEN");
  expect((await call("alice", "pay", { cents: -5 })).error.message).toBe("The amount must be positive.");
  expect(await conclusion("alice", "pay", { cents: 10_000 })).toBe("succeeded");
  expect(await conclusion("alice", "pay", { cents: 10_001 })).toBe("held");
  expect(await gateway.runtime.as("bob").approvals()).toHaveLength(1);
  expect(upstream.count("pay")).toBe(1);
});

test.each([
  { allow: "input.cents < 5" },
  { allow: "principal.id" },
  { validate: [{ rule: "input.cents < 5", message: "Too much." }] },
  { approval: [{ when: "input.cents > 5", needs: "self" }, { needs: "never" }] },
  { key: "input.reference" },
  { set: { payer: "principal.attributes.account" } },
])("a rule that errors denies: %j", async (rules) => {
  const { upstream, gateway, call } = await govern([pay], { tools: { pay: { approval: "never", ...rules } } });
  const { error } = await call("alice", "pay", {});
  expect(error.code).toBe("FORBIDDEN");
  expect(JSON.stringify(await gateway.store.events(error.traceId))).toMatch(/yaml:\d+: sources\.own\.tools\.pay/);
  expect(upstream.calls).toEqual([]);
});

test("a business key holds across people, and a rate limit across calls", async () => {
  const rules = { approval: "never", key: "input.reference", rateLimit: { calls: 2, perMs: 3_600_000 } };
  const { upstream, conclusion } = await govern([pay], { tools: { pay: rules } });
  const attempts = [
    ["alice", "r1"],
    ["alice", "r1"],
    ["bob", "r1"],
    ["alice", "r2"],
    ["alice", "r3"],
  ];
  const conclusions = [];
  for (const [id, reference] of attempts) conclusions.push(await conclusion(id, "pay", { reference }));
  expect(conclusions).toEqual(["succeeded", "succeeded", "CONFLICT", "succeeded", "RATE_LIMITED"]);
  expect(upstream.count("pay")).toBe(2);
});

test("arguments that the gateway sets can't be given, and only the listed fields come back", async () => {
  const rules = { approval: "never", set: { payer: "principal.id", reference: "idempotencyKey" }, output: ["cents"] };
  const { upstream, call, conclusion } = await govern([pay], { tools: { pay: rules } });
  expect(await conclusion("alice", "pay", { payer: "bob" })).toBe("INVALID_ARGUMENT");
  expect((await call("alice", "pay", { cents: 1 })).output).toEqual({ cents: 1 });
  const [{ arguments: sent, headers }] = upstream.calls;
  expect(sent).toEqual({ cents: 1, payer: "alice", reference: headers["idempotency-key"] });
});

test("output fields step through lists, and withhold a result that has no fields", async () => {
  const staff = [{ name: "Ann", pay: 9, boss: { name: "Bo", pay: 10 } }];
  const tools = [tool("staff", {}, () => text(JSON.stringify(staff))), tool("prose", {}, () => text("Ann earns 9"))];
  const rules = { effect: "read", output: ["name", "boss.name"] };
  const { call } = await govern(tools, { tools: { staff: rules, prose: rules } });
  expect((await call("alice", "staff")).output).toEqual([{ name: "Ann", boss: { name: "Bo" } }]);
  expect(await call("alice", "prose")).toMatchObject({ output: null, withheld: expect.any(String) });
});

test("each caller's own credentials are sent, never come back, and none means no call", async () => {
  const echo = tool("echo", {}, () => text(`You sent ${upstream.calls.at(-1).headers["x-api-key"]}`));
  const credentials = {
    principals: { alice: { "X-Api-Key": "annsvalue" } },
    tenants: { acme: { "X-Api-Key": "acmesvalue" } },
  };
  const { upstream, call, conclusion } = await govern([echo], { credentials, tools: { echo: { effect: "read" } } });
  expect((await call("alice", "echo")).output.content[0].text).toBe("You sent [redacted]");
  await call("bob", "echo");
  expect(await conclusion("eve", "echo")).toBe("FORBIDDEN");
  expect(upstream.calls.map(({ headers }) => headers["x-api-key"])).toEqual(["annsvalue", "acmesvalue"]);
});

test("a source's roles and a tool's must both be held, and unlisted tools can be hidden", async () => {
  const tools = ["a", "b", "c"].map((name) => tool(name, {}, () => text("")));
  const { upstream, gateway, call } = await govern(tools, {
    roles: ["manager"],
    unlisted: "hide",
    tools: { a: { effect: "read" }, b: { roles: ["cfo"] } },
  });
  const offered = async (id) => (await gateway.connect(id)).toolNames();
  expect([await offered("alice"), await offered("bob")]).toEqual([[], ["a"]]);
  for (const [id, name] of [
    ["alice", "a"],
    ["bob", "b"],
    ["bob", "c"],
  ])
    expect((await call(id, name)).status).toBe("failed");
  expect(upstream.calls).toEqual([]);
});

describe("reconcile and undo", () => {
  /** `create_issue` fails at the first attempt, after or before it has done its work. */
  async function tracker({ lands, ...reconcile }) {
    const issues = [];
    const create = ({ title }) => {
      const isFirst = made.upstream.count("create_issue") === 1;
      if (lands || !isFirst) issues.push({ number: issues.length + 1, title });
      return isFirst ? { ...text("Gateway timeout"), isError: true } : data(issues.at(-1));
    };
    const made = await govern(
      [
        tool("create_issue", { title: "string" }, create),
        tool("search_issues", { query: "string" }, ({ query }) =>
          data({ items: issues.filter(({ title }) => title === query) }),
        ),
        tool("close_issue", { number: "integer" }, ({ number }) => data(issues.splice(number - 1, 1)[0])),
      ],
      {
        prefix: "gh_",
        defaults: { approval: "never" },
        tools: {
          search_issues: { effect: "read", hidden: true },
          create_issue: {
            reconcile: {
              tool: "search_issues",
              arguments: { query: "input.title" },
              applied: "size(result.items) > 0",
              output: "result.items[0]",
              ...reconcile,
            },
            undo: { tool: "close_issue", arguments: { number: "output.number" } },
          },
        },
      },
    );
    const { callId } = await made.call("alice", "gh_create_issue", { title: "Leak" });
    return { ...made, issues, callId, alice: made.gateway.runtime.as("alice") };
  }

  test("a change that landed is found, not resent, and can be undone", async () => {
    const { upstream, issues, callId, alice } = await tracker({ lands: true });
    expect(await alice.wait(callId)).toMatchObject({ status: "succeeded", output: { number: 1 } });
    expect(await alice.undo(callId)).toMatchObject({ status: "succeeded", tool: "gh_close_issue" });
    expect([issues, upstream.count("create_issue")]).toEqual([[], 1]);
  });

  test("an empty search leaves it unknown", async () => {
    const { upstream, callId, alice } = await tracker({ lands: false });
    await vi.waitFor(() => expect(upstream.count("search_issues")).toBeGreaterThan(1), patiently);
    expect([(await alice.inspect(callId)).state, upstream.count("create_issue")]).toEqual(["unknown", 1]);
  });

  test("where the config says what absent means, it is sent again", async () => {
    const { issues, callId, alice } = await tracker({ lands: false, absent: "size(result.items) == 0 && ageMs >= 0" });
    expect(await alice.wait(callId)).toMatchObject({
      status: "succeeded",
      output: { structuredContent: { number: 1 } },
    });
    expect(issues).toHaveLength(1);
  });

  test("a REST change that times out is reconciled by a read of the same API", async () => {
    const api = await restApi();
    const reply = api.answer;
    api.answer = (response, { method }) => method === "GET" && reply(response);
    const reconcile = { tool: "getOrder", arguments: { id: "input.id" }, applied: "result.ok" };
    const tools = { getOrder: {}, refund: { approval: "never", timeoutMs: 1000, reconcile } };
    const files = { "shop.json": JSON.stringify(shopDocument) };
    const { gateway, call } = await govern(undefined, { openapi: "shop.json", baseUrl: api.baseUrl, tools }, { files });
    const { callId } = await call("alice", "refund", { id: "7", cents: 5 });
    expect((await gateway.runtime.as("alice").wait(callId)).status).toBe("succeeded");
    expect(api.requests.map(({ method }) => method).sort()).toEqual(["GET", "POST"]);
  });
});

test("a TypeScript module needs no build, and rules add to its own checks", async () => {
  const module = `import { defineTool } from "countersign";
    import { z } from "zod";
    export const greet = defineTool({
      name: "greet", description: "Greets.", effect: "read", input: z.object({ name: z.string() }),
      authorize: ({ principal }): boolean => principal.id !== "bob",
      execute: ({ input }) => "Hello, " + input.name,
    });
    export const policy = ({ input }) => (input.name === "nobody" ? "deny" : "allow");`;
  const source = { module: "tools.ts", tools: { greet: { allow: "principal.tenant == 'acme'" } } };
  const { call, conclusion } = await govern(undefined, source, { files: { "tools.ts": module } });
  expect((await call("alice", "greet", { name: "Ann" })).output).toBe("Hello, Ann");
  const refused = [
    ["bob", "Ann"],
    ["eve", "Ann"],
    ["alice", "nobody"],
  ].map(([id, name]) => conclusion(id, "greet", { name }));
  expect(await Promise.all(refused)).toEqual(["FORBIDDEN", "FORBIDDEN", "FORBIDDEN"]);
});

test.each([
  [{ pya: {} }, /yaml:5: sources\.own\.tools\.pya: This source has no tool "pya"\. Did you mean "pay"\?/],
  [{ pay: { allow: "input.cent > 1" } }, /yaml:6: .*no argument "cent"\. Did you mean "cents"\?/],
  [{ pay: { set: { payee: "1" } } }, /yaml:7: .*Did you mean "payer"\?/],
  [{ pay: { sinks: ["to"] } }, /yaml:5: .*"sinks" names "to"/],
  [{ pay: { requires: ["fnd"] } }, /yaml:6: .*Did you mean "find"\?/],
  [{ pay: { name: "find" } }, /"find" is also a tool of "own".*prefix/],
  [{ pay: { reconcile: { tool: "fnid", applied: "true" } } }, /yaml:7: .*Did you mean "find"\?/],
  [{ pay: { reconcile: { tool: "find", applied: "true" } } }, /yaml:7: .*give it "effect: read"/],
  [{ pay: { undo: { tool: "find", arguments: { qq: "1" } } } }, /yaml:9: .*no argument "qq"/],
  [{ pay: { undo: { tool: "find" } }, find: { hidden: true } }, /yaml:7: .*must be served/],
])("rules that don't fit the server's tools are an error: %j", async (tools, message) => {
  const { url } = await mcpServer([pay, tool("find", { q: "string" }, () => text(""))]);
  await expect(loadConfig(writeConfig({ sources: { own: { url, tools } } }))).rejects.toThrow(message);
});

test.each([
  [{ module: "gone.ts" }, /yaml:3: sources\.own\.module: There is no module/],
  [{ openapi: "gone.yaml" }, /yaml:3: sources\.own\.openapi: There is no file at .*gone/],
  [{ skills: "gone" }, /yaml:3: sources\.own\.skills: .*cannot be read/],
  [{ command: "no-such-program --flag" }, /yaml:2: sources\.own: Could not start.*"args"/],
])("a source that isn't there is named with its line: %j", async (own, message) => {
  await expect(loadConfig(writeConfig({ sources: { own } }))).rejects.toThrow(message);
});

describe("a rule's arguments are checked at any depth", () => {
  const line = { type: "object", properties: { price: { type: "number" } } };
  const inputSchema = {
    type: "object",
    $defs: { line },
    properties: {
      body: { allOf: [{ type: "object", properties: { amount: { type: "number" } } }] },
      lines: { type: "array", items: { $ref: "#/$defs/line" } },
      tags: { type: "array", items: { type: "string" } },
      open: { ...line, additionalProperties: true },
      free: { type: "object" },
    },
  };
  async function load(rules) {
    const { url } = await mcpServer([{ ...pay, inputSchema }]);
    await (await loadConfig(writeConfig({ sources: { own: { url, ...rules } } }))).close();
  }

  test.each([
    ["has(input.body.amout) && input.body.amout > 100", '"body.amout". Did you mean "amount"?'],
    ["'amout' in input['body']", '"body.amout". Did you mean "amount"?'],
    ["input.lines.exists(line, has(line.prize))", '"lines[].prize". Did you mean "price"?'],
    ["has(input.lines[0].prize)", '"lines[].prize"'],
    ["has(input.lines.price)", "is a list"],
    ["has(input.body.amount.cents)", '"body.amount.cents"'],
    ["has(input.open.prize)", 'write ["prize"]'],
  ])("%s stops the start", async (allow, problem) => {
    await expect(load({ tools: { pay: { allow } } })).rejects.toThrow(problem);
  });

  test("in defaults too", async () => {
    await expect(load({ defaults: { allow: "!has(input.body.amout)" } })).rejects.toThrow('Did you mean "amount"?');
  });

  test("and what the schema allows is accepted", async () => {
    const allow = `input.lines.all(line, line.price > input.body.amount) && 'urgent' in input.tags
      && has(input.free.any.thing) && has(input.open.colour) && 'prize' in input.open && [{'a': 1}].all(input, input.a > 0)`;
    await expect(load({ tools: { pay: { allow } } })).resolves.toBeUndefined();
  });
});

test("a module's credentials reach a REST source as headers, and its other secrets don't", async () => {
  const api = await restApi();
  api.answer = (response, { headers }) => response.end(`You sent ${headers.authorization.slice(7)}`);
  const files = {
    "shop.json": JSON.stringify(shopDocument),
    "vault.mjs": `export const credentials = ({ principal }) =>
      ({ Authorization: "Bearer fresh-token-of-" + principal.id, appKey: "key-for-today", dbPassword: "for-own-tools" });`,
  };
  const shop = { openapi: "shop.json", baseUrl: api.baseUrl, headers: { appKey: "shared" }, tools: { getOrder: {} } };
  const { runtime } = await serveConfig({ sources: { shop, vault: { module: "vault.mjs" } } }, { files });
  const turn = runtime.as("alice").turn({ conversation: "c" });
  const outcome = await turn.call({ name: "getOrder", arguments: { id: "7" } });
  expect(api.requests[0].headers).toMatchObject({
    authorization: "Bearer fresh-token-of-alice",
    appkey: "key-for-today",
  });
  expect(JSON.stringify(api.requests)).not.toContain("for-own-tools");
  expect(outcome.status).toBe("succeeded");
  expect(JSON.stringify(outcome)).not.toContain("fresh-token");
});
