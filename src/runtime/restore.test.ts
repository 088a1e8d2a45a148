import { describe, expect, test } from "vitest";
import { verifyAudit } from "../core/audit/verify.ts";
import { Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";
import { kernelOf } from "./internals.ts";
import { answer, office } from "./rules.fixture.ts";

const applied = { action: "applied", output: { number: 7 }, reason: "On the statement" } as const;
const budget = { name: "daily", amounts: { pay: ({ input }) => input.cents }, limit: 500, window: { day: "UTC" } };
const pay = {
  approval: ({ input }) => (input.cents > 100 ? { role: "manager" } : "never"),
  key: ({ input }) => `${input.to}:${input.cents}`,
  resource: ({ input }) => input.to,
  undo: ({ input }) => ({ name: "pay", arguments: { to: input.to, cents: 1 } }),
};

/** A closed store with a held, an approved and a queued payment. The finance system counts what is sent from here on. */
async function backup(more = {}) {
  const shared = { path: tempFile(), finance: new Finance(), pay, budgets: [budget], ...more };
  const before = await office({ ...shared, background: false });
  const calls = {
    held: await before.pay(400, { to: "a" }),
    ready: await before.pay(400, { to: "b" }),
    checking: await before.pay(300, { to: "a" }),
  };
  await before.approve("bob", calls.ready);
  for (const [state, call] of Object.entries(calls)) await before.reaches(call, state);
  await before.runtime.close();
  const [{ path }, { clock }] = [shared, before];
  return {
    calls,
    start: (options = {}) => office({ ...shared, clock, ...options }),
    /** As the commands do: with no tools and no budgets. */
    async asOperator(work) {
      const { runtime } = await started({ path, clock, background: false });
      await work(runtime.operator("ops")).finally(() => runtime.close());
    },
  };
}

describe("a waiting change that an operator says was applied", () => {
  test.each([
    ["held", 400, "a"],
    ["ready", 400, "b"],
    ["checking", 300, "a"],
  ])("succeeds from %s, keeps its key and counts against the budget", async (state, cents, to) => {
    const { calls, start, asOperator } = await backup();
    const { [state]: call, ...others } = calls;
    await asOperator(async (ops) => {
      expect(answer(await ops.resolve(call.callId, applied))).toBe("accepted");
      for (const { callId } of Object.values(others)) await ops.cancel(callId);
    });
    const { pay, effects, events, runtime } = await start();
    expect(gist(await pay(250))).toBe("RATE_LIMITED");
    expect(await pay(cents, { to })).toMatchObject({ callId: call.callId, replayed: true, output: { number: 7 } });
    expect(effects).toEqual([]);
    expect((await events(call.callId)).slice(-2)).toMatchObject([
      { type: "resolved", answer: "applied", by: "ops", operator: true, reason: "On the statement" },
      { type: "charged", budgets: [{ name: "daily", amount: `${cents}` }] },
    ]);
    const { store, secrets } = kernelOf(runtime);
    expect((await verifyAudit(store, secrets())).problems).toEqual([]);
  });

  test("is counted once, beyond the limit too, by a process that is already running", async () => {
    const { calls, start, asOperator } = await backup();
    await asOperator((ops) => ops.resolve(calls.ready.callId, applied));
    const [{ as, ops, effects }] = await Promise.all([start(), start()]);
    expect(answer(await as("olga").resolve(calls.checking.callId, applied))).toBe("accepted");
    expect((await ops.budgets())[0].uses).toMatchObject([{ used: "700" }]);
    expect(effects).toEqual([]);
  });

  test("stays a success if its budget can't count it, and that is reported", async () => {
    const { calls, start, asOperator } = await backup();
    await asOperator((ops) => ops.resolve(calls.ready.callId, applied));
    const { errors, reaches } = await start({ budgets: [{ ...budget, amounts: { pay: () => "many" } }] });
    await reaches(calls.ready, "succeeded");
    expect(errors.join()).toContain("could not be counted against its budgets");
  });

  test("takes its key from a call that took it while this one was queued", async () => {
    const byNote = { ...pay, key: ({ input }) => input.note };
    const { pay: propose, ops, effects, approve } = await office({ pay: byNote });
    await propose(400, { to: "a" });
    const queued = await propose(300, { to: "a", note: "invoice 1" });
    const rival = await propose(300, { to: "b", note: "invoice 1" });
    expect([queued, rival].map(gist)).toEqual(["pending", "held"]);
    await ops.resolve(queued.callId, applied);
    expect(answer(await approve("bob", rival))).toBe("CONFLICT");
    expect([gist(await propose(5, { note: "invoice 1" })), effects]).toEqual(["CONFLICT", []]);
  });

  test("takes an operator of its tenant, signs nothing, and lets nothing be sent", async () => {
    const { calls, start } = await backup();
    const { as, ops, effects, inbox } = await start({ background: false });
    const { callId, approval } = calls.held;
    for (const who of ["alice", "bob", "eve"]) expect(answer(await as(who).resolve(callId, applied))).toBe("FORBIDDEN");
    for (const action of ["resend", "compensate", "absent"])
      expect(answer(await ops.resolve(callId, { action }))).toBe("CONFLICT");

    expect(answer(await as("olga").resolve(callId, applied))).toBe("accepted");
    expect(await ops.inspect(callId)).toMatchObject({ attempts: [], approval: { signedBy: [] }, appliedBy: "olga" });
    expect(await inbox("bob")).toEqual([]);
    expect(answer(await as("bob").approve(approval.id, approval))).toBe("CONFLICT");
    for (const action of ["resend", "compensate", "applied"])
      expect(answer(await ops.resolve(callId, { action }))).toBe("CONFLICT");
    expect(gist(await as("alice").undo(callId))).toBe("CONFLICT");
    expect(effects).toEqual([]);
  });

  test("is no way round an approver for a call that no backup can hold, nor to make up a read's result", async () => {
    const {
      pay: propose,
      call,
      as,
      ops,
    } = await office({ pay, tools: [readTool("look", () => 1, { approval: "self" })] });
    expect(answer(await as("olga").resolve((await propose(400)).callId, applied))).toBe("CONFLICT");
    expect(answer(await ops.resolve((await call("look", {})).callId, applied))).toBe("CONFLICT");
  });
});
