import { describe, expect, test } from "vitest";
import { z } from "zod";
import { refuse } from "../index.ts";
import { openaiChat } from "../providers/openai/index.ts";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { chatResponse, deferred, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

const pay = (to, cents = 1) => ({ name: "pay", arguments: { to, cents } });

async function payments(overrides = {}, options = {}) {
  const finance = new Finance();
  return { finance, ...(await started({ tools: [finance.payTool(overrides)], ...options })) };
}

describe("in one turn", () => {
  test("a change proposed again replays, whatever its id and key order", async () => {
    const { finance, turn } = await payments();
    const one = turn();
    const first = await one.call({ id: "a", name: "pay", arguments: '{"to":"A7","cents":500}' });
    const second = await one.call({ id: "b", name: "pay", arguments: '{"cents":500,"to":"A7"}' });
    expect(second).toEqual({ ...first, replayed: true });
    expect(finance.effects).toEqual(["A7:500"]);
  });

  test("a newly proposed read always runs, and one handled again does not", async () => {
    let reads = 0;
    const one = (await started({ tools: [readTool("count", () => ++reads)] })).turn();
    const outputs = async (id) => (await one.handle(openaiChat, chatResponse(id, [["count", {}]]))).outcomes[0].output;
    expect([await outputs("r1"), await outputs("r2"), await outputs("r1")]).toEqual([1, 2, 1]);
  });

  test("a response with no id is never identified by its content", async () => {
    let reads = 0;
    const one = (await started({ tools: [readTool("count", () => ++reads)] })).turn();
    const response = chatResponse("", [["count", {}]]);
    for (const each of [response, response, structuredClone(response)]) await one.handle(openaiChat, each);
    expect(reads).toBe(2);
  });

  test("set A, set B, set A runs three times on one resource", async () => {
    const { finance, turn } = await payments({ resource: ({ input }) => input.to });
    const one = turn();
    for (const cents of [1, 2, 1, 1]) await one.call(pay("x", cents));
    await turn().handle(
      openaiChat,
      chatResponse(
        "r",
        [3, 4, 3].map((cents) => ["pay", { to: "y", cents }]),
      ),
    );
    expect(finance.effects).toEqual(["x:1", "x:2", "x:1", "y:3", "y:4", "y:3"]);
  });

  test("a change to another resource in between does not make a repeat new", async () => {
    const { finance, turn } = await payments({ resource: ({ input }) => input.to });
    const one = turn();
    for (const to of ["x", "y", "x"]) await one.call(pay(to));
    expect(finance.effects).toEqual(["x:1", "y:1"]);
  });

  test("with a change between and no resource, the requester is asked", async () => {
    const { finance, turn, approve, wait } = await payments();
    const one = turn();
    for (const to of ["x", "y"]) await one.call(pay(to));
    const asked = await one.call(pay("x"));
    expect(asked.approval.preview.notes).toMatchObject([{ kind: "repeat" }]);
    await approve("alice", asked);
    await wait(asked);
    expect(finance.effects).toEqual(["x:1", "y:1", "x:1"]);
  });

  test("a default that differs each time does not hide a repeat", async () => {
    let serial = 0;
    const input = z.object({ to: z.string(), cents: z.number().default(() => ++serial) });
    const { finance, turn } = await payments({ input });
    const one = turn();
    for (let time = 0; time < 2; time++) await one.call({ name: "pay", arguments: { to: "x" } });
    expect(finance.effects).toHaveLength(1);
  });

  test("a failure with no effect may be proposed again", async () => {
    const finance = new Finance();
    let isOpen = false;
    const execute = ({ input }) => (isOpen ? finance.pay(input) : refuse("CONFLICT", "Closed."));
    const one = (await started({ tools: [finance.payTool({ execute, key: ({ input }) => input.to })] })).turn();
    expect(gist(await one.call(pay("x")))).toBe("CONFLICT");
    isOpen = true;
    expect(await one.call(pay("x"))).toMatchObject({ status: "succeeded", replayed: false });
  });
});

describe("a replay", () => {
  async function submitted(overrides) {
    const finance = new Finance();
    const one = (await started({ tools: [finance.submitTool({ approval: "never", ...overrides?.(finance) })] })).turn();
    const submit = () => one.call({ name: "submit", arguments: { id: "small" } });
    await submit();
    return { finance, submit };
  }

  test("comes before the state check", async () => {
    expect(await (await submitted()).submit()).toMatchObject({ output: { reference: "R1" }, replayed: true });
  });

  test("comes after authorisation", async () => {
    const { finance, submit } = await submitted();
    finance.expenses.get("small").owner = "dave";
    expect(gist(await submit())).toBe("FORBIDDEN");
  });

  test("is authorised against a removed target as it was", async () => {
    const { submit } = await submitted((finance) => ({ execute: ({ input }) => finance.expenses.delete(input.id) }));
    expect(await submit()).toMatchObject({ output: true, replayed: true });
  });
});

describe("a new turn", () => {
  test("in another conversation is a new intent, and its preview mentions a recent success", async () => {
    const { finance, call, turn, approve, wait } = await payments({ approval: "self" });
    const first = await call("pay", { to: "x", cents: 1 });
    await approve("alice", first);
    await wait(first);
    const second = await turn("alice", { conversation: "other" }).call(pay("x"));
    expect(second.approval.preview.notes).toMatchObject([{ kind: "recent_success", callId: first.callId }]);
    expect(finance.effects).toHaveLength(1);
  });

  test("joins an identical call that is open, or whose result was never given", async () => {
    const { finance, turn, approve } = await payments({ approval: "self" });
    const first = await turn().call(pay("x"));
    expect((await turn("alice", { conversation: "other" }).call(pay("x"))).approval.id).toBe(first.approval.id);
    await approve("alice", first);
    await expect.poll(() => finance.effects).toHaveLength(1);
    expect(await turn().call(pay("x"))).toMatchObject({ callId: first.callId, status: "succeeded", replayed: true });
    expect(gist(await turn().call(pay("x")))).toBe("held");
  });

  test("replays within a replay window, unless the resource was changed since", async () => {
    const clock = fakeClock();
    const { finance, turn } = await payments({ resource: ({ input }) => input.to }, { clock });
    const call = (cents) => turn("alice", { replayWindowMs: 60_000 }).call(pay("x", cents));
    for (const cents of [1, 1, 2, 1]) await call(cents);
    await clock.advance(61_000);
    await call(1);
    expect(finance.effects).toEqual(["x:1", "x:2", "x:1", "x:1"]);
  });

  test("never joins another principal's call, whatever ids the host picks", async () => {
    const { finance, turn } = await payments();
    const response = chatResponse("r1", [["pay", { to: "x", cents: 1 }]]);
    for (const who of ["alice", "dave", "eve"]) await turn(who, { id: "m1" }).handle(openaiChat, response);
    expect(finance.effects).toHaveLength(3);
  });
});

describe("a business key", () => {
  test("holds across turns and people, in its tenant", async () => {
    const { finance, turn } = await payments({ key: ({ input }) => input.to });
    await turn().call(pay("x"));
    expect(await turn("alice", { conversation: "later" }).call(pay("x"))).toMatchObject({ replayed: true });
    expect(gist(await turn().call(pay("x", 2)))).toBe("CONFLICT");
    const others = await turn("dave").call(pay("x"));
    expect([gist(others), others.output]).toEqual(["CONFLICT", undefined]);
    expect(await turn("eve").call(pay("x"))).toMatchObject({ replayed: false });
    expect(finance.effects).toHaveLength(2);
  });

  test("is taken over by an edit", async () => {
    const { runtime, turn } = await payments({ key: ({ input }) => input.to, approval: "self" });
    const { approval } = await turn().call(pay("x", 900));
    const { outcome } = await runtime.as("alice").edit(approval.id, { arguments: { to: "x", cents: 400 } });
    expect(gist(await turn().call(pay("x", 5)))).toBe("CONFLICT");
    expect((await turn().call(pay("x", 400))).callId).toBe(outcome.callId);
  });
});

test("a caller's keys tell identical changes apart, and a reused one must match", async () => {
  const { finance, turn } = await payments();
  const one = turn();
  for (const key of ["a", "b", "a"]) await one.call(pay("x"), { key });
  expect(gist(await one.call(pay("y"), { key: "a" }))).toBe("CONFLICT");
  expect(finance.effects).toHaveLength(2);
});

test.each([
  ["no key", {}],
  ["a key", { key: ({ input }) => input.to }],
  ["a resource", { resource: ({ input }) => input.to }],
  ["a rate limit", { rateLimit: { calls: 1, perMs: 60_000 } }],
])("50 simultaneous identical proposals with %s have one effect", async (_name, overrides) => {
  const [finance, path] = [new Finance(), tempFile()];
  const nodes = [
    await started({ path, tools: [finance.payTool(overrides)] }),
    await started({ path, tools: [finance.payTool(overrides)] }),
  ];
  const outcomes = await Promise.all(
    Array.from({ length: 50 }, (_, index) => nodes[index % 2].turn("alice", { id: "m1" }).call(pay("x"))),
  );
  expect(finance.effects).toEqual(["x:1"]);
  expect(new Set(outcomes.map((outcome) => outcome.callId + gist(outcome))).size).toBe(1);
  expect(outcomes.filter(({ replayed }) => !replayed)).toHaveLength(1);
});

describe("set A, a held set B, set A", () => {
  const rules = { resource: ({ input }) => input.to, approval: ({ input }) => (input.cents === 2 ? "self" : "never") };
  const oneTurn = (turn) => {
    const one = turn();
    return () => one;
  };
  const inWindow = (turn) => () => turn("alice", { replayWindowMs: 60_000 });

  test.each([
    ["approve", "one turn", oneTurn, ["x:1", "x:2", "x:1"]],
    ["reject", "one turn", oneTurn, ["x:1"]],
    ["approve", "a replay window", inWindow, ["x:1", "x:2", "x:1"]],
    ["reject", "a replay window", inWindow, ["x:1"]],
  ])("sets A again only if B happens: %s, in %s", async (decision, _where, turns, effects) => {
    const { finance, runtime, turn, wait } = await payments(rules);
    const next = turns(turn);
    await next().call(pay("x", 1));
    const { approval } = await next().call(pay("x", 2));
    const again = await next().call(pay("x", 1));
    await runtime.as("alice")[decision](approval.id, { digest: approval.digest });
    expect([gist(again), gist(await wait(again)), finance.effects]).toEqual(["pending", "succeeded", effects]);
    await turn("alice", { conversation: "other" }).call(pay("x", 1));
    expect(finance.effects).toEqual([...effects, "x:1"]);
  });

  test("replays A where no resource is declared", async () => {
    const { finance, turn } = await payments({ approval: rules.approval });
    const one = turn();
    for (const cents of [1, 2]) await one.call(pay("x", cents));
    expect([(await one.call(pay("x", 1))).replayed, finance.effects]).toEqual([true, ["x:1"]]);
  });
});

test("a later change that failed does not reopen a replay window", async () => {
  const finance = new Finance();
  const execute = ({ input }) => (input.cents === 3 ? refuse("CONFLICT", "No.") : finance.pay(input));
  const { turn } = await payments({ resource: ({ input }) => input.to, execute });
  for (const cents of [1, 2, 3, 1]) await turn("alice", { replayWindowMs: 60_000 }).call(pay("x", cents));
  expect(finance.effects).toEqual(["x:1", "x:2", "x:1"]);
});

test("a response that is handled again is authorised again", async () => {
  let isAllowed = true;
  const one = (await payments({ authorize: () => isAllowed })).turn();
  const handle = async () =>
    (await one.handle(openaiChat, chatResponse("r", [["pay", pay("x").arguments]]))).outcomes[0];
  await handle();
  isAllowed = false;
  expect(gist(await handle())).toBe("FORBIDDEN");
});

test("someone else's change does not end a replay window", async () => {
  const { finance, turn } = await payments({ resource: ({ input }) => input.to });
  for (const who of ["alice", "dave", "alice"]) await turn(who, { replayWindowMs: 60_000 }).call(pay("x"));
  expect(finance.effects).toHaveLength(2);
});

test("a result is not given until the rest of its response has ended", async () => {
  const [finance, slow, began] = [new Finance(), deferred(), deferred()];
  const { turn } = await started({
    tools: [finance.payTool(), readTool("slow", () => began.resolve() ?? slow.promise)],
  });
  const calls = [
    ["pay", pay("x").arguments],
    ["slow", {}],
  ];
  const handling = turn().handle(openaiChat, chatResponse("r", calls));
  await began.promise;
  expect(await turn().call(pay("x"))).toMatchObject({ replayed: true });
  slow.resolve({});
  await handling;
  expect(finance.effects).toHaveLength(1);
});

test.each([
  ["unknown", () => Promise.reject(new Error("lost")), { status: "unknown" }],
  ["succeeded", () => ({}), { error: { message: expect.stringContaining("already succeeded") } }],
])("a repeat that cannot be checked does not deny that the first call is %s", async (_state, execute, expected) => {
  let loads = 0;
  const load = () => (loads++ === 0 ? {} : Promise.reject(new Error("down")));
  const one = (await payments({ load, execute })).turn();
  await one.call(pay("x"));
  expect(await one.call(pay("x"))).toMatchObject(expected);
});

describe("an edit", () => {
  test("that would repeat another call is refused, and the held call stays", async () => {
    const { runtime, turn } = await payments({ approval: { role: "manager" } });
    const [first] = [await turn().call(pay("x")), await turn().call(pay("y"))];
    const decision = await runtime.as("bob").edit(first.approval.id, { arguments: pay("y").arguments });
    expect([decision.error.code, (await runtime.as("bob").approvals()).length]).toEqual(["CONFLICT", 2]);
  });

  test.each([
    ["that would wait behind another change", { arguments: pay("y", 2).arguments }, "CONFLICT"],
    ["with no arguments", undefined, "INVALID_ARGUMENT"],
  ])("%s is refused", async (_name, change, code) => {
    const { runtime, turn } = await payments({ approval: "self", resource: ({ input }) => input.to });
    const [first] = [await turn().call(pay("x")), await turn().call(pay("y"))];
    const alice = runtime.as("alice");
    expect([(await alice.edit(first.approval.id, change)).error.code, (await alice.approvals()).length]).toEqual([
      code,
      2,
    ]);
  });

  test("once answered, no longer swallows the original proposal in a new turn", async () => {
    const { runtime, turn, approve, wait } = await payments({ approval: "self" });
    const { approval } = await turn().call(pay("x", 9));
    const { outcome } = await runtime.as("alice").edit(approval.id, { arguments: pay("x", 4).arguments });
    await approve("alice", outcome);
    await wait(outcome);
    expect(gist(await turn().call(pay("x", 9)))).toBe("held");
  });
});
