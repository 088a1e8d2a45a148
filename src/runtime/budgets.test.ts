import { describe, expect, test } from "vitest";
import { renderMessage } from "../core/model/text/index.ts";
import { createRuntime, refuse } from "../index.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { deferred, Finance, gist, readTool, tempFile } from "./harness.fixture.ts";
import { answer, day, hour, minute, office } from "./rules.fixture.ts";

const budget = (more) => ({
  name: "daily",
  amounts: { pay: ({ input }) => input.cents },
  limit: 500,
  window: { day: "Asia/Shanghai" },
  ...more,
});
const used = async (ops) => (await ops.budgets())[0].uses.map((use) => use.used).join();

test("splitting a payment gains nothing, at once and from three processes", async () => {
  const shared = { path: tempFile(), finance: new Finance(), budgets: [budget()] };
  const nodes = [await office(shared), await office(shared), await office(shared)];
  const outcomes = await Promise.all(
    Array.from({ length: 21 }, (_, index) => nodes[index % 3].pay(99, { to: `p${index}` })),
  );
  expect(shared.finance.effects).toHaveLength(5);
  expect(outcomes.map(gist).filter((each) => each === "RATE_LIMITED")).toHaveLength(16);
  expect((await nodes[0].pay(6)).error).toMatchObject({
    message: expect.stringMatching(/5 of 500 left.*2027-03-01T16:00:00/),
    retryAfterMs: 14 * hour,
  });
  expect((await nodes[0].pay(501)).error).toMatchObject({ code: "RATE_LIMITED", retryable: false });
  expect(gist(await nodes[0].pay(500, { who: "dave" }))).toBe("succeeded");
});

test("an amount that binary arithmetic has blurred counts as the decimal that was meant", async () => {
  const { pay, as } = await office({
    budgets: [budget({ amounts: { pay: ({ input }) => input.cents * 1.1 }, limit: 3.3 })],
  });
  expect(gist(await pay(3))).toBe("succeeded");
  expect((await as("olga").budgets())[0].uses).toMatchObject([{ used: "3.3", left: "0" }]);
});

test("a time names its zone, unless the reader's is given", async () => {
  const { pay } = await office({ budgets: [budget({ limit: 5, window: { day: "Asia/Shanghai" } })] });
  await pay(5);
  const { error } = await pay(4);
  expect(renderMessage(error, "zh-CN", { timeZone: "Asia/Shanghai" })).toMatch(/日 0?0:00 恢复/);
  expect(renderMessage(error, "zh-CN")).toMatch(/UTC|GMT/);
});

test("sums are exact, span tools, and go by any key", async () => {
  const amounts = { pay: ({ input }) => input.cents, lookup: () => "0.1" };
  const budgets = [budget({ amounts, limit: 0.3, per: ({ principal }) => principal.tenant })];
  const { pay, call, as } = await office({ budgets, tools: [readTool("lookup", () => 1)] });
  const outcomes = [
    await call("lookup", {}),
    await pay(0.2, { who: "dave" }),
    await pay(1e-9),
    await call("lookup", {}),
  ];
  expect(outcomes.map(gist)).toEqual(["succeeded", "succeeded", "RATE_LIMITED", "RATE_LIMITED"]);
  expect(gist(await pay(0.3, { who: "eve" }))).toBe("succeeded");
  expect((await as("olga").budgets())[0].uses).toMatchObject([{ key: "acme", used: "0.3", left: "0" }]);
  expect((await as("alice").budgets())[0].uses).toEqual([]);
});

test.each([-1, "abc", null, "1e3", true])("the amount %j is refused", async (cents) => {
  const { pay, effects } = await office({ budgets: [budget({ over: "self" })] });
  expect([gist(await pay(cents)), effects]).toEqual(["INVALID_ARGUMENT", []]);
});

test("a day ends at its zone's midnight, and a window slides", async () => {
  const daily = await office({ budgets: [budget()], background: false });
  await daily.pay(500);
  await daily.clock.jump(14 * hour - 1);
  expect(gist(await daily.pay(1))).toBe("RATE_LIMITED");
  await daily.clock.jump(1);
  expect(gist(await daily.pay(500))).toBe("succeeded");

  const { pay, clock } = await office({ budgets: [budget({ window: { ms: hour } })], background: false });
  await pay(100);
  await clock.jump(30 * minute);
  await pay(400);
  expect((await pay(101)).error.retryAfterMs).toBe(hour);
  await clock.jump(30 * minute);
  expect([gist(await pay(101)), gist(await pay(100))]).toEqual(["RATE_LIMITED", "succeeded"]);
});

describe("a charge", () => {
  test("is returned by a refusal or an undo, and not taken for a replay", async () => {
    const finance = new Finance();
    const pay = {
      execute: ({ input }) => (input.to === "closed" ? refuse("CONFLICT", "Closed.") : finance.pay(input)),
      undo: () => ({ name: "recall", arguments: { to: "x", cents: 1 } }),
    };
    const stage = await office({ pay, finance, budgets: [budget()], tools: [finance.payTool({ name: "recall" })] });
    const { turn, ops, as, events } = stage;
    const refused = await stage.pay(500, { to: "closed" });
    expect((await events(refused.callId)).map(({ budgets }) => budgets[0].change)).toEqual(["charged", "returned"]);
    const [chat, proposal] = [turn(), { name: "pay", arguments: { to: "a", cents: 400 } }];
    const paid = await chat.call(proposal);
    expect([(await chat.call(proposal)).replayed, await used(ops)]).toEqual([true, "400"]);
    expect([gist(await as("alice").undo(paid.callId)), await used(ops)]).toEqual(["succeeded", ""]);
  });

  test("stays while unknown, is returned by a process with no budgets, and is taken back by a late success", async () => {
    const [reply, sent, path] = [deferred(), deferred(), tempFile()];
    const execute = () => {
      sent.resolve();
      return reply.promise;
    };
    const { pay, ops, clock, reaches } = await office({ path, pay: { execute, timeoutMs: 1000 }, budgets: [budget()] });
    const paying = pay(400);
    await sent.promise;
    await clock.jump(1000);
    const lost = await paying;
    expect([gist(lost), await used(ops)]).toEqual(["unknown", "400"]);
    await (await office({ path, clock, background: false })).ops.resolve(lost.callId, { action: "absent" });
    expect(await used(ops)).toBe("");
    reply.resolve("paid");
    await reaches(lost, "succeeded");
    expect(await used(ops)).toBe("400");
  });
});

describe("over the limit", () => {
  test("the approver sees what is used and left, and the overage counts", async () => {
    const { pay, approve, reaches, ops } = await office({ budgets: [budget({ over: { role: "manager" } })] });
    await pay(450);
    const held = await pay(100);
    expect(held.approval.preview.budgets).toMatchObject([{ amount: "100", used: "450", left: "50", over: true }]);
    expect(await used(ops)).toBe("450");
    await approve("bob", held);
    await reaches(held, "succeeded");
    expect([await used(ops), gist(await pay(1))]).toEqual(["550", "held"]);
  });

  test("a call that no longer fits after its wait is refused", async () => {
    const { pay, approve, wait, effects } = await office({ pay: { approval: "self" }, budgets: [budget()] });
    const [first, second] = [await pay(300), await pay(300)];
    await Promise.all([approve("alice", first), approve("alice", second)]);
    expect((await Promise.all([wait(first), wait(second)])).map(gist).sort()).toEqual(["RATE_LIMITED", "succeeded"]);
    expect(effects).toHaveLength(1);
  });

  test("or is held again, for someone else, and keeps what was signed", async () => {
    const budgets = [budget({ over: { role: "finance" } })];
    const { pay, approve, reaches, as, effects, people } = await office({
      pay: { approval: { role: "manager" } },
      budgets,
    });
    const [first, ...later] = [await pay(300), await pay(300), await pay(300)];
    await approve("bob", first);
    await reaches(first, "succeeded");
    await approve("both", later[0]);
    await approve("bob", later[1]);
    await expect.poll(async () => (await as("fay").approvals()).length).toBe(2);
    const [second, third] = (await as("fay").approvals()).map((approval) => ({ approval, callId: approval.callId }));
    expect(second.approval).toMatchObject({ requirements: [{ role: "finance" }], approvedBefore: ["both"] });
    expect([answer(await approve("fay", later[0])), answer(await approve("both", second))]).toEqual([
      "CONFLICT",
      "CONFLICT",
    ]);
    await approve("fay", second);
    await reaches(second, "succeeded");
    people.get("bob").roles = [];
    await approve("fay", third);
    expect([(await reaches(third, "denied")).error.code, effects.length]).toEqual(["FORBIDDEN", 2]);
  });
});

test.each([
  [{ limit: -1 }, "budgets[0].limit"],
  [{ window: { day: "Asia/Shangai" } }, "budgets[0].window.day"],
  [{ window: { ms: day, day: "UTC" } }, "budgets[0].window"],
  [{ amounts: { pya: () => 1 } }, "budgets[0].amounts.pya"],
  [{ amounts: { pay: 1 } }, "budgets[0].amounts.pay"],
  [{ over: { role: "" } }, "budgets[0].over.role"],
  [{ over: "never" }, "budgets[0].over"],
  [{ limt: 1 }, "budgets[0].limt"],
])("the budget %j stops the start", (wrong, field) => {
  const options = { store: sqlite(":memory:"), principal: () => undefined, tools: [new Finance().payTool()] };
  expect(() => createRuntime({ ...options, budgets: [budget(wrong)] })).toThrow(`"${field}"`);
});
