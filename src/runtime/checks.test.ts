import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { createRuntime, defineTool, refuse } from "../index.ts";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";
import { kernelOf } from "./internals.ts";

const args = { to: "x", cents: 1 };
const boom = () => {
  throw new Error("mysql://root:hunter2@10.0.0.7/db");
};

test("the checks run in order, and the audit records each", async () => {
  const order = [];
  const note = (name, value) => () => order.push(name) && value;
  const tool = new Finance().payTool({
    validate: note("validate"),
    load: note("load", {}),
    authorize: note("authorize", true),
    check: note("check"),
    execute: note("execute"),
  });
  const { runtime, call } = await started({ tools: [tool], policy: note("policy") });
  const { callId } = await call("pay", args);
  expect(order).toEqual(["validate", "load", "authorize", "policy", "check", "execute"]);
  const events = await kernelOf(runtime).store.events(callId);
  expect(events.map(({ type }) => type)).toEqual(["started", "succeeded"]);
  expect(JSON.parse(events[0].payload).passed).toEqual([
    "tool",
    "structure",
    "semantics",
    "authorisation",
    "key",
    "state",
    "rate",
  ]);
});

test.each([
  ["a wrong value", "pay", { to: "x", cents: -5 }, "INVALID_ARGUMENT", /cents/],
  ["a missing argument", "pay", { cents: 5 }, "INVALID_ARGUMENT", /to/],
  ["an identity in the arguments", "pay", { ...args, user_id: "bob" }, "INVALID_ARGUMENT", /user_id/],
  ["cut-off JSON", "pay", '{"to":"x', "INVALID_ARGUMENT", /cut off/],
  ["a mistyped tool", "Pays", args, "UNKNOWN_TOOL", /Did you mean "pay"/],
  ["no name at all", undefined, args, "UNKNOWN_TOOL", /no tool/],
])("nobody is asked about %s", async (_name, tool, input, code, message) => {
  const { runtime, call } = await started({ tools: [new Finance().payTool({ approval: "self" })] });
  expect((await call(tool, input)).error).toMatchObject({ code, message: expect.stringMatching(message) });
  expect(await runtime.as("alice").approvals()).toEqual([]);
});

test("a missing target and a forbidden one get the same answer", async () => {
  const { call } = await started({ tools: [new Finance().submitTool()] });
  const [missing, forbidden] = [await call("submit", { id: "none" }), await call("submit", { id: "daves" })];
  expect(missing.error).toEqual({ ...forbidden.error, traceId: missing.callId });
});

test.each(["validate", "key", "resource", "load", "authorize", "check", "approval", "preview"])(
  "a %s that throws refuses, and leaks nothing",
  async (field) => {
    const finance = new Finance();
    const { call } = await started({ tools: [finance.submitTool({ [field]: boom })] });
    const outcome = await call("submit", { id: "small" });
    expect([outcome.status, finance.effects]).toEqual(["failed", []]);
    expect(JSON.stringify(outcome)).not.toMatch(/hunter2|10\.0\.0\.7/);
  },
);

test.each([
  ["authorize", () => "yes"],
  ["check", () => false],
  ["approval", () => undefined],
])("a %s with an answer of the wrong kind refuses", async (field, answer) => {
  const { call } = await started({ tools: [new Finance().payTool({ [field]: answer })] });
  expect((await call("pay", args)).status).toBe("failed");
});

test("a guard that hangs is given up on", async () => {
  const tool = new Finance().payTool({ authorize: () => new Promise(() => {}) });
  expect(gist(await (await started({ tools: [tool], limits: { guardMs: 10 } })).call("pay", args))).toBe("TIMEOUT");
});

test("an unknown principal gets nothing, and nobody sees another's call", async () => {
  const { runtime, call } = await started({ tools: [new Finance().payTool()] });
  expect(gist(await call("pay", args, "nobody"))).toBe("FORBIDDEN");
  const { callId } = await call("pay", args);
  for (const who of ["dave", "bob", "eve", "nobody"]) {
    const actor = runtime.as(who);
    expect([gist(await actor.wait(callId)), await actor.inspect(callId), await actor.calls()]).toEqual([
      "FORBIDDEN",
      undefined,
      [],
    ]);
  }
  const abroad = runtime.as("eve", { onBehalfOf: "alice" }).turn({ conversation: "c" });
  expect(gist(await abroad.call({ name: "pay", arguments: args }))).toBe("FORBIDDEN");
});

test("credentials reach execute, and neither the model nor the store", async () => {
  const [path, token] = [tempFile(), "plain-words-only"];
  const asked = [];
  const credentials = (context) => asked.push(context) && { token };
  const tools = [
    readTool("echo", ({ credentials }) => `used ${credentials.token}`),
    readTool("fail", ({ credentials }) => Promise.reject(new Error(credentials.token))),
    readTool("deny", ({ credentials }) => refuse("FORBIDDEN", `bad ${credentials.token}`)),
  ];
  const { runtime, call } = await started({ path, tools, credentials });
  const outcomes = await Promise.all(tools.map(({ name }) => call(name, {})));
  await runtime.close();
  expect(asked[0]).toMatchObject({ principal: { id: "alice" }, tool: "echo", effect: "read" });
  expect(outcomes[0].output).toMatch(/^used /);
  expect(JSON.stringify(outcomes) + readFileSync(path, "latin1")).not.toContain(token);
});

describe("a policy", () => {
  async function under(policy, overrides, options) {
    const finance = new Finance();
    return { finance, ...(await started({ tools: [finance.payTool(overrides)], policy, ...options })) };
  }

  test.each([
    [() => "allow", "succeeded"],
    [() => ({ decision: "deny", reason: "Frozen." }), "FORBIDDEN"],
    [() => "hold", "held"],
    [() => false, "INTERNAL"],
    [boom, "INTERNAL"],
    [({ input }) => ({ decision: "amend", arguments: { ...input, cents: input.cents + 1 } }), "INTERNAL"],
    [({ input }) => ({ decision: "amend", arguments: { ...input, cents: -1 } }), "INVALID_ARGUMENT"],
  ])("case %# ends as it should", async (policy, ending) => {
    expect(gist(await (await under(policy)).call("pay", args))).toBe(ending);
  });

  test("never loosens what the tool asks for", async () => {
    const { runtime, call } = await under(() => "hold", { approval: { role: "manager" } });
    await call("pay", args);
    expect((await runtime.as("bob").approvals())[0].requirements).toEqual([
      { role: "manager", count: 1 },
      { count: 1 },
    ]);
    expect(gist(await (await under(() => "allow", { approval: "self" })).call("pay", args))).toBe("held");
  });

  test("amends once, and a repeat of the proposal replays", async () => {
    const { finance, turn } = await under(({ input }) => ({
      decision: "amend",
      arguments: { ...input, cents: Math.min(input.cents, 50) },
    }));
    const one = turn();
    for (const cents of [900, 900, 800, 50]) await one.call({ name: "pay", arguments: { to: "x", cents } });
    expect(finance.effects).toEqual(["x:50"]);
  });

  test("defers, and is asked again when the time comes", async () => {
    const clock = fakeClock();
    const until = clock.now() + 5000;
    const { finance, call } = await under(() => ({ decision: "defer", until }), {}, { clock });
    expect(gist(await call("pay", args))).toBe("pending");
    await clock.advance(4000);
    expect(finance.effects).toEqual([]);
    await clock.advance(1500);
    await expect.poll(() => finance.effects).toEqual(["x:1"]);
  });
});

test("a rate limit is per principal and tool, across processes, and a replay is free", async () => {
  const [clock, path, rateLimit] = [fakeClock(), tempFile(), { calls: 2, perMs: 1000 }];
  const tools = [new Finance().payTool({ rateLimit }), readTool("look", () => 1, { rateLimit })];
  const nodes = [await started({ path, clock, tools }), await started({ path, clock, tools })];
  const pay = async (cents, who = "alice") =>
    gist(await nodes[cents % 2].turn(who, { id: "m1" }).call({ name: "pay", arguments: { to: "x", cents } }));
  expect([await pay(1), await pay(1), await pay(2), await pay(3), await pay(3, "dave")]).toEqual([
    "succeeded",
    "succeeded",
    "succeeded",
    "RATE_LIMITED",
    "succeeded",
  ]);
  const reads = await Promise.all([0, 1, 0, 1].map((node) => nodes[node].call("look", {})));
  expect(reads.map(gist).sort()).toEqual(["RATE_LIMITED", "RATE_LIMITED", "succeeded", "succeeded"]);
  await clock.advance(1001);
  expect(await pay(3)).toBe("succeeded");
});

test("a result that cannot be serialised leaves the change succeeded", async () => {
  const cycle = {};
  cycle.self = cycle;
  const { call } = await started({ tools: [new Finance().payTool({ execute: () => cycle })] });
  expect(await call("pay", args)).toMatchObject({ status: "succeeded", output: null, withheld: expect.any(String) });
});

test("the host hears of held, unknown and settled calls, and a listener that throws changes nothing", async () => {
  const { runtime, errors, call, approve } = await started({
    tools: [new Finance().payTool({ approval: "self", execute: boom })],
  });
  const heard = [];
  for (const name of ["held", "unknown", "settled"])
    runtime.on(name, ({ call }) => heard.push(`${name}:${call.state}`) && boom());
  const outcome = await call("pay", args);
  await approve("alice", outcome);
  await expect.poll(() => heard).toHaveLength(2);
  await runtime.operator("root").resolve(outcome.callId, { action: "applied" });
  expect(heard).toEqual(["held:held", "unknown:unknown", "settled:succeeded"]);
  // One from each listener, and one from `execute`.
  await expect.poll(() => errors).toHaveLength(4);
});

describe("a mistake is named before anything runs:", () => {
  const base = {
    name: "pay",
    description: "Pay.",
    effect: "write",
    input: z.object({ to: z.string() }),
    authorize: () => true,
    approval: "self",
    execute() {},
  };

  test.each([
    [{ authorize: undefined }, '"authorize" is required'],
    [{ approval: undefined }, '"approval" is required'],
    [{ approval: { role: "" } }, '"approval.role" must be'],
    [{ load: () => 1 }, '"preview" is required'],
    [{ authorise: () => true }, 'did you mean "authorize"'],
    [{ sinks: ["too"] }, '"sinks" names "too"'],
    [{ input: { type: "string" } }, '"input" is not a usable schema'],
  ])("tool %#", (mistake, message) => {
    expect(() => defineTool({ ...base, ...mistake })).toThrow(`Tool "pay": `);
    expect(() => defineTool({ ...base, ...mistake })).toThrow(message);
  });

  test.each([
    [{ polcy() {} }, 'did you mean "policy"'],
    [{ leaseMs: 0 }, '"leaseMs" must be'],
    [{ limits: { resultByte: 1 } }, 'did you mean "resultBytes"'],
    [{ secret: "" }, '"secret" must be'],
    [{ tools: [base, base] }, "another tool"],
  ])("runtime %#", (mistake, message) => {
    expect(() => createRuntime({ store: sqlite(":memory:"), principal() {}, ...mistake })).toThrow(message);
  });

  test("a runtime that was not started, or a turn with no conversation", async () => {
    const actor = createRuntime({ store: sqlite(":memory:"), principal() {} }).as("alice");
    await expect(actor.approvals()).rejects.toThrow("runtime.start()");
    expect(() => actor.turn({})).toThrow('"conversation" is required');
  });
});
