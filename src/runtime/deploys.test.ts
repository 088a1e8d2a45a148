import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineTool, defineWorkflow } from "../index.ts";
import { openaiChat } from "../providers/openai/index.ts";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { chatResponse, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

const args = { to: "x", cents: 5 };
const patience = { timeout: 15_000 };

function fleet() {
  const [finance, path] = [new Finance(), tempFile()];
  return { finance, node: (overrides) => started({ path, leaseMs: 600, tools: [finance.payTool(overrides)] }) };
}

describe("a deploy", () => {
  test("that only rewords a tool runs what was approved before", async () => {
    const { finance, node } = fleet();
    const old = await node({ approval: "self" });
    const held = await old.call("pay", args);
    await old.runtime.close();
    const input = z.object({ to: z.string().describe("The account."), cents: z.number().int().positive() });
    const next = await node({ approval: "self", description: "Pay an account..", input });
    await next.approve("alice", held);
    expect([gist(await next.wait(held)), finance.effects]).toEqual(["succeeded", ["x:5"]]);
  });

  test("leaves an approved call to the node that has the signed version", async () => {
    const { node } = fleet();
    const old = await node({ approval: "self", execute: () => "old" });
    const next = await node({ approval: "self", version: 2, execute: () => "new" });
    for (const cents of [1, 2, 3]) {
      const held = await old.call("pay", { to: "x", cents });
      await next.approve("alice", held);
      expect((await next.wait(held)).output).toBe("old");
    }
  });

  test("that leaves no node with the signed version takes the approval from the inbox, and tells the requester", async () => {
    const { finance, node } = fleet();
    const old = await node({ approval: { role: "manager" } });
    await old.call("pay", args);
    const next = await node({ approval: { role: "manager" }, version: 2 });
    await old.runtime.close();
    await expect.poll(() => next.runtime.as("bob").approvals(), patience).toEqual([]);
    const [{ content }] = await next.turn().updates(openaiChat);
    expect([content, finance.effects]).toEqual([expect.stringContaining("definition changed"), []]);
  });

  test.each([
    ["is idempotent", { idempotent: true }],
    ["answers absent", { version: 2, reconcile: () => ({ status: "absent" }) }],
  ])("whose new version %s leaves the old version's lost request to an operator", async (_name, overrides) => {
    const { finance, node } = fleet();
    const old = await node({
      reconcile: () => ({ status: "unsure" }),
      execute: () => Promise.reject(new Error("lost")),
    });
    const { callId } = await old.call("pay", args);
    await old.runtime.close();
    const next = await node(overrides);
    const olga = next.runtime.as("olga");
    const why = { attention: "unknown", lastAnswer: expect.stringContaining("another version") };
    await expect.poll(() => olga.inspect(callId), patience).toMatchObject(why);
    expect(finance.effects).toEqual([]);
    await olga.resolve(callId, { action: "resend" });
    expect([gist(await next.wait({ callId })), finance.effects]).toEqual(["succeeded", ["x:5"]]);
  });

  test("that adds reconcile keeps approvals, and does not believe its absent of a request sent before", async () => {
    const [finance, path] = [new Finance(), tempFile()];
    const approval = ({ input }) => (input.cents > 5 ? "self" : "never");
    const hanging = finance.payTool({ approval, execute: () => new Promise(() => {}) });
    const old = await started({ path, background: false, tools: [hanging] });
    const held = await old.call("pay", { to: "y", cents: 6 }, "dave");
    void old.call("pay", args);
    const running = () => old.runtime.as("alice").calls({ states: ["running"] });
    await expect.poll(running, patience).toHaveLength(1);
    const [{ id }] = await running();
    // By this node's clock the lease has lapsed, as it would have after a kill.
    const clock = fakeClock(Date.now() + 600_000);
    const asking = finance.payTool({ approval, reconcile: () => ({ status: "absent" }) });
    const next = await started({ path, clock, tools: [asking] });
    const why = { attention: "unknown", lastAnswer: expect.stringContaining("another version") };
    await expect.poll(() => next.runtime.as("olga").inspect(id), patience).toMatchObject(why);
    await next.approve("dave", held);
    await expect.poll(() => finance.effects, patience).toEqual(["y:6"]);
  });

  test("offers an old conversation a changed schema, but not changed wording", async () => {
    const { node } = fleet();
    const offered = async (overrides) => (await (await node(overrides)).turn().tools(openaiChat))[0].function;
    const first = await offered({});
    expect(await offered({ description: "Reworded." })).toEqual(first);
    const renamed = await offered({ input: z.object({ account: z.string() }) });
    expect(Object.keys(renamed.parameters.properties)).toEqual(["account"]);
  });
});

describe("a held call", () => {
  async function orders(approval) {
    const finance = new Finance();
    const refund = finance.payTool({ resource: ({ input }) => input.to, approval });
    const readdress = defineTool({ ...refund, name: "readdress", approval: "never" });
    return { finance, ...(await started({ tools: [refund, readdress] })) };
  }

  test.each(["alice", "dave"])("does not hold up %s's change by another tool in another response", async (who) => {
    const { finance, call, approve, wait } = await orders({ role: "manager" });
    const held = await call("pay", args);
    await call("pay", { to: "x", cents: 6 });
    expect(gist(await call("readdress", { to: "x", cents: 1 }, who))).toBe("succeeded");
    await approve("bob", held);
    await wait(held);
    expect(finance.effects).toEqual(["x:1", "x:5"]);
  });

  test("holds up the rest of its response, whose own hold is reported and outlasts a thank-you", async () => {
    const { runtime, turn, approve, wait } = await orders("self");
    const calls = [5, 6].map((cents) => ["pay", { to: "x", cents }]);
    const { outcomes, messages } = await turn().handle(openaiChat, chatResponse("r", calls));
    expect(JSON.parse(messages.at(-1).content).notice).toContain("has not run");
    await approve("alice", outcomes[0]);
    await wait(outcomes[0]);
    const state = async () => (await runtime.as("alice").inspect(outcomes[1].callId)).state;
    await expect.poll(state).toBe("held");
    await turn().end();
    const thanks = turn();
    expect((await thanks.updates(openaiChat))[0].content).toContain("NEEDS_CONFIRMATION");
    await thanks.end();
    expect(await state()).toBe("held");
    await turn().end();
    expect(await state()).toBe("cancelled");
  });
});

test("two calls of one response that are approved one at a time each end with their plain result", async () => {
  const { turn, approve, wait } = await started({ tools: [new Finance().payTool({ approval: "self" })] });
  const [one, calls] = [turn(), ["x", "y"].map((to) => ["pay", { to, cents: 5 }])];
  const handle = async () => (await one.handle(openaiChat, chatResponse("r", calls))).outcomes;
  let outcomes = await handle();
  for (const position of [0, 1]) {
    await approve("alice", outcomes[position]);
    await wait(outcomes[position]);
    outcomes = await handle();
  }
  expect(outcomes.map(({ replayed }) => replayed)).toEqual([false, false]);
  expect((await handle()).map(({ replayed }) => replayed)).toEqual([true, true]);
});

test("a revoked right ends access to a saved read, and to its unseen pages", async () => {
  let isAllowed = true;
  const report = readTool("report", () => "x".repeat(5000), { authorize: () => isAllowed, resultBytes: 1000 });
  const one = (await started({ tools: [report] })).turn();
  const handle = async () => (await one.handle(openaiChat, chatResponse("r", [["report", {}]]))).outcomes[0];
  const { callId, truncated } = await handle();
  isAllowed = false;
  const page = await one.call({ name: "read_result", arguments: { callId, offset: truncated.nextOffset } });
  expect([gist(await handle()), gist(page)]).toEqual(["FORBIDDEN", "FORBIDDEN"]);
});

test("a response that is handled again after a role has gone is refused, though no tool list was asked for", async () => {
  const { people, turn } = await started({ tools: [readTool("report", () => "x", { roles: ["manager"] })] });
  const handle = async () =>
    (await turn("bob", { id: "t" }).handle(openaiChat, chatResponse("r", [["report", {}]]))).outcomes[0];
  expect(gist(await handle())).toBe("succeeded");
  people.get("bob").roles = [];
  expect(gist(await handle())).toBe("FORBIDDEN");
});

test("whoever acts for an operator sees that operator's own runs, and nobody else's", async () => {
  const { runtime } = await started({ workflows: [defineWorkflow({ name: "flow", run: () => 1 })] });
  const [alices, olgas] = [await runtime.as("alice").run("flow", {}), await runtime.as("olga").run("flow", {})];
  const bot = runtime.as("dave", { onBehalfOf: "olga" });
  expect((await bot.runs()).map(({ runId }) => runId)).toEqual([olgas.runId]);
  expect(await bot.getRun(alices.runId)).toBeUndefined();
});
