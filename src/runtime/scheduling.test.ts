import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { refuse } from "../index.ts";
import { openaiChat } from "../providers/openai/index.ts";
import { chatResponse, deferred, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

const resource = ({ input }) => input.to;
const pay = (to, cents = 1) => ["pay", { to, cents }];
const handle = async (turn, calls) => (await turn.handle(openaiChat, chatResponse("r", calls))).outcomes;

/** An `execute` that measures how many of its calls overlap. */
function gauge(work = () => null) {
  const seen = { now: 0, most: 0 };
  seen.execute = async (context) => {
    seen.most = Math.max(seen.most, ++seen.now);
    await setTimeout(2);
    seen.now--;
    return work(context);
  };
  return seen;
}

/** An `execute` that returns only once `count` of its calls have begun. */
function meeting(count) {
  const all = deferred();
  let begun = 0;
  return () => {
    if (++begun === count) all.resolve("met");
    return all.promise;
  };
}

test("reads overlap, and so do changes to different resources", async () => {
  const tools = [readTool("look", meeting(3)), new Finance().payTool({ resource, execute: meeting(2) })];
  const { turn } = await started({ tools });
  const outcomes = await handle(turn(), [["look", {}], ["look", {}], ["look", {}], pay("a"), pay("b")]);
  expect(outcomes.map(({ output }) => output)).toEqual(Array(5).fill("met"));
});

test("changes with no resource run in order, and a later read sees them", async () => {
  const finance = new Finance();
  const paying = gauge(({ input }) => finance.pay(input));
  const { turn } = await started({
    tools: [finance.payTool({ execute: paying.execute }), readTool("look", () => [...finance.effects])],
  });
  const outcomes = await handle(turn(), [["look", {}], pay("c"), pay("a"), pay("b"), ["look", {}]]);
  expect([outcomes[0].output, outcomes[4].output, paying.most]).toEqual([[], ["c:1", "a:1", "b:1"], 1]);
});

test.each([
  ["the runtime's", {}, { concurrency: 2 }],
  ["the tool's", { concurrency: 2 }, {}],
])("%s cap holds", async (_name, overrides, limits) => {
  const looking = gauge();
  const { turn } = await started({ tools: [readTool("look", looking.execute, overrides)], limits });
  await handle(turn(), Array(10).fill(["look", {}]));
  expect(looking.most).toBe(2);
});

test("past the queue's limit a call is refused at once", async () => {
  const gate = deferred();
  const { call } = await started({
    tools: [readTool("look", () => gate.promise)],
    limits: { concurrency: 1, queuedCalls: 1 },
  });
  const calls = [1, 2, 3].map(() => call("look", {}));
  expect((await calls[2]).error).toMatchObject({
    code: "UNAVAILABLE",
    message: expect.stringContaining("queuedCalls"),
  });
  gate.resolve(1);
  expect((await Promise.all(calls)).map(gist)).toEqual(["succeeded", "succeeded", "UNAVAILABLE"]);
});

test("a resource lock holds across processes, and each change is loaded after the one before", async () => {
  const path = tempFile();
  const account = { version: 0 };
  const paying = gauge(({ target }) =>
    target.version === account.version ? ++account.version : refuse("CONFLICT", "Stale."),
  );
  const tools = [new Finance().payTool({ resource, load: () => ({ ...account }), execute: paying.execute })];
  const nodes = [await started({ path, tools }), await started({ path, tools })];
  const calls = Array.from({ length: 12 }, (_, n) =>
    nodes[n % 2].call("pay", { to: "x", cents: n + 1 }, n % 3 ? "alice" : "dave"),
  );
  expect((await Promise.all(calls)).map(gist)).toEqual(Array(12).fill("succeeded"));
  expect([account.version, paying.most]).toEqual([12, 1]);
});

test("a change waits behind its principal's held one, and another principal gets a prompt CONFLICT", async () => {
  const finance = new Finance();
  const approval = ({ input }) => (input.cents > 100 ? "self" : "never");
  const { call, approve, wait } = await started({ tools: [finance.payTool({ resource, approval })] });
  const first = await call("pay", { to: "x", cents: 900 });
  const second = await call("pay", { to: "x", cents: 1 });
  expect([gist(second), gist(await call("pay", { to: "x", cents: 2 }, "dave"))]).toEqual(["pending", "CONFLICT"]);
  await approve("alice", first);
  expect(gist(await wait(second))).toBe("succeeded");
  expect(finance.effects).toEqual(["x:900", "x:1"]);
});

test.each([
  ["is refused by the target", { execute: ({ input }) => (input.cents === 9 ? refuse("CONFLICT", "No.") : null) }],
  ["is not valid", { validate: ({ input }) => (input.cents === 9 ? refuse("CONFLICT", "No.") : undefined) }],
])("a change is cancelled if the one before it on its resource %s", async (_name, overrides) => {
  const { turn } = await started({ tools: [new Finance().payTool({ resource, ...overrides })] });
  expect((await handle(turn(), [pay("x", 9), pay("x"), pay("y")])).map(gist)).toEqual([
    "CONFLICT",
    "CANCELLED",
    "succeeded",
  ]);
});

test("and also if that one is rejected later", async () => {
  const finance = new Finance();
  const approval = ({ input }) => (input.cents > 100 ? "self" : "never");
  const { runtime, turn, wait } = await started({ tools: [finance.payTool({ resource, approval })] });
  const [first, second] = await handle(turn(), [pay("x", 900), pay("x")]);
  await runtime.as("alice").reject(first.approval.id);
  expect([gist(await wait(second)), finance.effects]).toEqual(["CANCELLED", []]);
});

test("an operator's compensation skips the queue", async () => {
  const finance = new Finance();
  const approval = ({ input }) => (input.cents > 100 ? "self" : "never");
  const undo = ({ input }) => ({ name: "pay", arguments: { ...input, cents: 2 } });
  const { runtime, call } = await started({ tools: [finance.payTool({ resource, approval, undo })] });
  const { callId } = await call("pay", { to: "x", cents: 1 });
  await call("pay", { to: "x", cents: 900 }, "dave");
  await runtime.as("olga").resolve(callId, { action: "compensate" });
  await expect.poll(() => finance.effects).toEqual(["x:1", "x:2"]);
});

test("requires is met by a success earlier in the conversation, or in the same response", async () => {
  const { turn } = await started({
    tools: [readTool("look", gauge().execute), readTool("use", () => 1, { requires: ["look"] })],
  });
  expect((await turn().call({ name: "use" })).error.message).toContain('"look"');
  expect(
    (
      await handle(turn(), [
        ["look", {}],
        ["use", {}],
      ])
    ).map(gist),
  ).toEqual(["succeeded", "succeeded"]);
  expect(gist(await turn().call({ name: "use" }))).toBe("succeeded");
  expect(gist(await turn("alice", { conversation: "other" }).call({ name: "use" }))).toBe("CONFLICT");
});
