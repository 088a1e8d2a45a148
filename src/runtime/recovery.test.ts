import { describe, expect, test } from "vitest";
import { refuse, StoreError } from "../index.ts";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { deferred, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

const args = { to: "x", cents: 1 };
const never = () => new Promise(() => {});
const lost = () => Promise.reject(new Error("socket hang up at postgres://app:hunter2@db/x"));

/** `replies` are what each attempt does in turn, given a function that makes the effect. */
async function paying(replies, overrides = {}, options = {}) {
  const finance = new Finance();
  const keys = [];
  const execute = ({ input, idempotencyKey }) =>
    (replies[keys.push(idempotencyKey) - 1] ?? ((land) => land()))(() => finance.pay(input));
  const refund = finance.payTool({
    name: "refund",
    execute: ({ input }) => finance.pay({ ...input, to: "back" }),
    ...options.refund,
  });
  const { refund: _, ...rest } = options;
  const tools = [finance.payTool({ execute, ...overrides }), refund];
  const world = await started({ tools, ...rest });
  const view = ({ callId }) => world.runtime.as("olga").inspect(callId);
  return { finance, keys, tools, view, ...world };
}
const landThen = (end) => (land) => {
  land();
  return end();
};

describe("a change whose reply is lost", () => {
  test("is unknown, leaks nothing, and is joined by the model's retry", async () => {
    const { finance, call, view } = await paying([landThen(lost)]);
    const outcome = await call("pay", args);
    expect(outcome).toEqual({ callId: outcome.callId, tool: "pay", status: "unknown" });
    expect(await call("pay", args)).toEqual(outcome);
    const { attention, attempts } = await view(outcome);
    expect([attention, attempts[0].detail]).toEqual(["unknown", expect.stringContaining("socket hang up")]);
    expect(attempts[0].detail).not.toContain("hunter2");
    expect(finance.effects).toHaveLength(1);
  });

  test("holds a reworded call, and says why", async () => {
    const { call } = await paying([landThen(lost)]);
    const { callId } = await call("pay", args);
    expect((await call("pay", { to: "X", cents: 1 })).approval.preview.notes).toMatchObject([
      { kind: "unknown_call", callId },
    ]);
    expect(gist(await call("pay", { to: "X", cents: 1 }, "dave"))).toBe("succeeded");
  });

  test("is settled by asking the target, until it knows", async () => {
    const answers = [lost, () => ({ status: "unsure" }), () => ({ status: "applied", output: { number: 7 } })];
    const { finance, call, wait } = await paying([landThen(never)], {
      timeoutMs: 20,
      reconcile: () => answers.shift()(),
    });
    expect(await wait(await call("pay", args))).toMatchObject({ status: "succeeded", output: { number: 7 } });
    expect(finance.effects).toHaveLength(1);
  });

  test.each([
    ["the target says that it is absent", { reconcile: () => ({ status: "absent" }) }],
    ["the target deduplicates", { idempotent: true }],
  ])("is sent again, with the same key, if %s", async (_name, overrides) => {
    const { finance, keys, call, wait } = await paying([lost], overrides);
    const outcome = await call("pay", args);
    expect(gist(await wait(outcome))).toBe("succeeded");
    expect([keys, finance.effects.length]).toEqual([[outcome.callId, outcome.callId], 1]);
  });

  test("is not sent again once the target may have forgotten the key", async () => {
    const [clock, path] = [fakeClock(), tempFile()];
    const { runtime, tools, keys, call } = await paying(
      [lost],
      { idempotent: { windowMs: 1000 } },
      { clock, path, background: false },
    );
    const { callId } = await call("pay", args);
    await runtime.close();
    await clock.advance(2000);
    const later = await started({ clock, path, tools });
    await expect.poll(async () => (await later.runtime.as("olga").inspect(callId)).attention).toBe("unknown");
    expect(keys).toHaveLength(1);
  });

  test("stays unknown when the resend is refused", async () => {
    const { call, view } = await paying([landThen(lost), () => refuse("CONFLICT", "Already paid.")], {
      idempotent: true,
    });
    const outcome = await call("pay", args);
    await expect
      .poll(() => view(outcome), { timeout: 10_000 })
      .toMatchObject({ state: "unknown", attention: "unknown", attempts: [{}, { end: "refused" }] });
  });

  test("is settled by its own late reply", async () => {
    const reply = deferred();
    const { call, wait } = await paying([(land) => reply.promise.then(land)], { timeoutMs: 10 });
    const outcome = await call("pay", args);
    expect(gist(outcome)).toBe("unknown");
    reply.resolve();
    expect(await wait(outcome)).toMatchObject({ status: "succeeded", output: { number: 1 } });
  });
});

describe("an operator", () => {
  const undo = ({ input }) => ({ name: "refund", arguments: input });

  test.each([
    [{ action: "applied", output: { number: 9 } }, "succeeded", []],
    [{ action: "absent" }, "UNAVAILABLE", []],
    [{ action: "resend" }, "succeeded", ["x:1"]],
    [{ action: "compensate" }, "succeeded", ["back:1"]],
  ])("resolves an unknown call with %j", async (resolution, ending, effects) => {
    const { finance, runtime, call, wait } = await paying([lost], { undo });
    const outcome = await call("pay", args);
    for (const who of ["alice", "bob", "eve"]) {
      expect(await runtime.as(who).resolve(outcome.callId, resolution)).toMatchObject({ error: { code: "FORBIDDEN" } });
    }
    expect(await runtime.as("olga").calls({ needsAttention: true })).toHaveLength(1);
    expect(await runtime.as("olga").resolve(outcome.callId, resolution)).toEqual({ accepted: true });
    expect(gist(await wait(outcome))).toBe(ending);
    await expect.poll(() => finance.effects, { timeout: 10_000 }).toEqual(effects);
    expect((await runtime.as("olga").resolve(outcome.callId, resolution)).accepted).toBe(false);
  });

  test("is told of a success that arrives after the call was written off", async () => {
    const reply = deferred();
    const { runtime, call, view, wait } = await paying([(land) => reply.promise.then(land)], { timeoutMs: 10 });
    const outcome = await call("pay", args);
    await runtime.as("olga").resolve(outcome.callId, { action: "absent" });
    reply.resolve();
    await expect.poll(async () => (await view(outcome)).attention).toBe("late_result");
    await runtime.as("olga").resolve(outcome.callId, { action: "dismiss" });
    expect(await wait(outcome)).toMatchObject({ status: "succeeded", output: { number: 1 } });
  });

  test("is told of a failed compensation, and can try it again", async () => {
    const verdicts = [refuse("CONFLICT", "Books are closed.")];
    const { finance, runtime, call, view } = await paying([], { undo }, { refund: { check: () => verdicts.shift() } });
    const outcome = await call("pay", args);
    expect(gist(await runtime.as("alice").undo(outcome.callId))).toBe("CONFLICT");
    expect(await view(outcome)).toMatchObject({
      attention: "compensation_failed",
      compensation: { error: "Books are closed." },
    });
    await runtime.as("olga").resolve(outcome.callId, { action: "compensate" });
    await expect.poll(async () => (await view(outcome)).compensation.state).toBe("succeeded");
    expect(finance.effects).toEqual(["x:1", "back:1"]);
  });

  test("is not needed for an undo, which has its own approval, runs once and releases the key", async () => {
    const world = await paying([], { undo, key: ({ input }) => input.to }, { refund: { approval: "self" } });
    const { callId } = await world.call("pay", args);
    expect(gist(await world.runtime.as("dave").undo(callId))).toBe("FORBIDDEN");
    const [undoing, again] = await Promise.all([1, 2].map(() => world.runtime.as("alice").undo(callId)));
    expect([gist(undoing), again.callId]).toEqual(["held", undoing.callId]);
    await world.approve("alice", undoing);
    await world.wait(undoing);
    expect(await world.call("pay", args)).toMatchObject({ replayed: false });
    expect(world.finance.effects).toEqual(["x:1", "back:1", "x:1"]);
  });
});

describe("a refusal", () => {
  const busy = (details) => () => refuse("UNAVAILABLE", "Busy.", details);
  const retry = { baseDelayMs: 1 };

  test("that may pass is retried, a bounded number of times", async () => {
    expect(gist(await (await paying([busy(), busy()], { retry })).call("pay", args))).toBe("succeeded");
    const { keys, call } = await paying([busy(), busy(), busy()], { retry });
    expect([(await call("pay", args)).error.retryable, keys.length]).toEqual([true, 3]);
  });

  test("that asks for a long wait is passed on", async () => {
    const { keys, call } = await paying([busy({ retryAfterMs: 60_000 })]);
    expect([(await call("pay", args)).error.retryAfterMs, keys.length]).toEqual([60_000, 1]);
  });

  test("time after time pauses the tool, which later gets another chance", async () => {
    const clock = fakeClock();
    const { keys, call } = await paying(
      [busy(), busy()],
      { retry: { attempts: 1 } },
      { clock, limits: { breakerFaults: 2 } },
    );
    for (const cents of [1, 2]) await call("pay", { to: "x", cents });
    expect([(await call("pay", args)).error.message, keys.length]).toEqual([expect.stringContaining("paused"), 2]);
    await clock.advance(10_000);
    expect(gist(await call("pay", args))).toBe("succeeded");
  });
});

describe("a stop in mid-call", () => {
  test("cancels a read and a change not yet sent, and leaves a sent change unknown", async () => {
    const finance = new Finance();
    const stop = () => {
      controller.abort(refuse("CANCELLED", "Stop."));
      return never();
    };
    const { turn } = await started({ tools: [readTool("look", stop), finance.payTool({ execute: stop })] });
    let controller = new AbortController();
    const call = async (name, input) =>
      gist(await turn().call({ name, arguments: input }, { signal: controller.signal }));
    expect([await call("look", {}), await call("pay", args)]).toEqual(["CANCELLED", "CANCELLED"]);
    controller = new AbortController();
    expect(await call("pay", args)).toBe("unknown");
  });

  test("by close() waits for running work, and records the rest as unknown", async () => {
    const [path, reply] = [tempFile(), deferred()];
    const { runtime, keys, call } = await paying([(land) => reply.promise.then(land), never], {}, { path });
    const outcomes = [call("pay", args), call("pay", { to: "y", cents: 1 })];
    await expect.poll(() => keys).toHaveLength(2);
    const closed = runtime.close({ timeoutMs: 1000 });
    await expect(call("pay", args)).rejects.toThrow("closed");
    reply.resolve();
    await closed;
    expect((await Promise.all(outcomes)).map(gist)).toEqual(["succeeded", "unknown"]);
    expect(await (await started({ path })).runtime.as("olga").calls({ states: ["unknown"] })).toHaveLength(1);
  });
});

describe("when the store fails", () => {
  function flaky(path = ":memory:") {
    const store = sqlite(path);
    const fault = { when: () => false, lands: false };
    const commit = async (writes) => {
      if (!fault.when(writes)) return store.commit(writes);
      if (fault.lands) await store.commit(writes);
      throw new StoreError("The disk is full.");
    };
    return { fault, store: { ...store, commit } };
  }
  const writes = (state) => (all) => all.some(({ call }) => call?.state === state);

  test.each([false, true])(
    "nothing is sent without its record (the commit landed: %s), and work resumes",
    async (lands) => {
      const { fault, store } = flaky();
      const { finance, runtime, errors, call } = await paying([], { idempotent: true }, { store });
      Object.assign(fault, { when: writes("running"), lands });
      const unclear = await call("pay", args);
      expect(unclear).toMatchObject({ status: "unknown", safeToRepeat: true });
      expect(errors[0].message).toBe("The disk is full.");
      fault.when = () => false;
      expect(gist(await runtime.as("alice").wait(unclear.callId))).toBe("CANCELLED");
      expect(finance.effects).toEqual([]);
      expect(gist(await call("pay", args))).toBe("succeeded");
    },
  );

  test("the identical request, made at once after a commit that landed unseen, runs once", async () => {
    const { fault, store } = flaky();
    const { finance, call } = await paying([], {}, { store });
    Object.assign(fault, { when: writes("running"), lands: true });
    expect(await call("pay", args)).toMatchObject({ status: "unknown", safeToRepeat: true });
    fault.when = () => false;
    expect([gist(await call("pay", args)), finance.effects.length]).toEqual(["succeeded", 1]);
  });

  test("a finished change is still a success, and is stored without its output if need be", async () => {
    const { fault, store } = flaky();
    const { finance, turn, wait } = await paying([], {}, { store });
    fault.when = (all) => all.some(({ call }) => call?.output);
    const one = turn();
    const outcome = await one.call({ name: "pay", arguments: args });
    expect(outcome).toMatchObject({ status: "succeeded", output: { number: 1 } });
    expect(await wait(outcome)).toMatchObject({
      status: "succeeded",
      output: null,
      withheld: expect.stringContaining("stored"),
    });
    expect(gist(await one.call({ name: "pay", arguments: args }))).toBe("succeeded");
    expect(finance.effects).toHaveLength(1);
  });

  test("a refusal is not told as a failure until it is stored, since recovery could still send the change", async () => {
    const { fault, store } = flaky();
    const { call, wait } = await paying([() => refuse("CONFLICT", "Not now.")], {}, { store });
    fault.when = writes("failed");
    const outcome = await call("pay", args);
    fault.when = () => false;
    expect([gist(outcome), gist(await wait(outcome))]).toEqual(["unknown", "CONFLICT"]);
  });

  test("a lapsed lease makes the change unknown, never ready, while a live one is kept", async () => {
    const [clock, path] = [fakeClock(), tempFile()];
    const { fault, store } = flaky(path);
    const { tools, keys, call } = await paying([never], { timeoutMs: 1e9 }, { store, clock, leaseMs: 900 });
    void call("pay", args);
    await expect.poll(() => keys).toHaveLength(1);
    const other = await started({ path, clock, tools });
    const state = async () => (await other.runtime.as("alice").inspect(keys[0])).state;
    await clock.advance(3000);
    expect(await state()).toBe("running");
    fault.when = () => true;
    await clock.advance(3000);
    await expect.poll(state).toBe("unknown");
    expect(keys).toHaveLength(1);
    fault.when = () => false;
  });
});

describe("an idempotent resend", () => {
  /** The first request is lost, before or after `meanwhile` lands it or changes its target. */
  async function resent(meanwhile, overrides = {}) {
    const finance = new Finance();
    const given = [];
    const execute = ({ target }) => {
      if (given.push(target) > 1) return {};
      meanwhile(finance.expenses.get("small"));
      return lost();
    };
    const world = await started({ tools: [finance.submitTool({ idempotent: true, execute, ...overrides })] });
    const outcome = await world.call("submit", { id: "small" });
    if (outcome.status === "held") await world.approve("alice", outcome);
    const view = () => world.runtime.as("olga").inspect(outcome.callId);
    await expect
      .poll(async () => (await view()).settledAt ?? (await view()).attention, { timeout: 10_000 })
      .toBeDefined();
    return { given, ...(await view()) };
  }

  test("is not sent past a check that now refuses, and the operator is shown why", async () => {
    const frozenAndRaised = (expense) => Object.assign(expense, { status: "frozen", amount: 90_000 });
    const { given, state, resendRefusal } = await resent(frozenAndRaised);
    expect([state, given.length, resendRefusal.message]).toEqual(["unknown", 1, "Already submitted."]);
  });

  test("to a conditional target is given the target as it was, whatever check and the preview now say", async () => {
    const landed = (expense) => Object.assign(expense, { status: "submitted", amount: 60 });
    const { given, state } = await resent(landed, { idempotent: { conditional: true } });
    expect([state, given[1]]).toEqual(["succeeded", given[0]]);
  });

  test.each([
    ["authorisation", { owner: "dave" }],
    ["approval rule", { amount: 90_000 }],
  ])("to a conditional target still passes today's %s", async (_check, change) => {
    const { given, state } = await resent((expense) => Object.assign(expense, change), {
      idempotent: { conditional: true },
    });
    expect([state, given.length]).toEqual(["unknown", 1]);
  });

  test("does not act on a target that has changed since it was approved", async () => {
    const { given, state } = await resent((expense) => Object.assign(expense, { amount: 499 }));
    expect([state, given.length]).toEqual(["unknown", 1]);
  });

  test("does not act on a target that now needs an approval", async () => {
    const approval = ({ target }) => (target.amount > 500 ? "self" : "never");
    const { given, state } = await resent((expense) => Object.assign(expense, { amount: 9000 }), { approval });
    expect([state, given.length]).toEqual(["unknown", 1]);
  });

  test("keeps the types of an unchanged target, and leaves a changed one to an operator", async () => {
    const row = { owner: "alice", status: "draft", amount: 1, cents: 100n };
    const overrides = { load: () => ({ ...row }) };
    expect((await resent(() => {}, overrides)).given[1].cents).toBe(100n);
    const { given, state } = await resent(() => Object.assign(row, { status: "submitted" }), overrides);
    expect([state, given.length]).toEqual(["unknown", 1]);
  });
});

describe("an undo", () => {
  test("runs, although an earlier like change still holds its business key", async () => {
    const { finance, runtime, call } = await paying([], { undo }, keyed);
    await call("refund", args);
    await runtime.as("alice").undo((await call("pay", args)).callId);
    expect(finance.effects).toEqual(["back:1", "x:1", "back:1"]);
  });

  const undo = ({ input }) => ({ name: "refund", arguments: input });
  const keyed = { refund: { key: ({ input }) => input.to } };

  test("does not repeat a keyed refund that was made while the payment was unknown", async () => {
    const clock = fakeClock();
    const { finance, runtime, call, view } = await paying([landThen(lost)], { undo }, { ...keyed, clock });
    const paid = await call("pay", args);
    await clock.advance(5);
    await call("refund", args);
    await runtime.as("olga").resolve(paid.callId, { action: "compensate" });
    await expect.poll(async () => (await view(paid)).compensation.state).toBe("succeeded");
    expect(finance.effects).toEqual(["x:1", "back:1"]);
  });

  test("is not answered by the undo of another call", async () => {
    const clock = fakeClock();
    const { runtime, call } = await paying([], { undo }, { ...keyed, clock });
    const [first, second] = [await call("pay", args), await call("pay", args)];
    await clock.advance(5);
    const alice = runtime.as("alice");
    expect([await alice.undo(first.callId), await alice.undo(second.callId)].map(gist)).toEqual([
      "succeeded",
      "CONFLICT",
    ]);
  });

  test("that was written off counts once its success arrives", async () => {
    const reply = deferred();
    const { runtime, call, view } = await paying(
      [],
      { undo },
      { refund: { timeoutMs: 10, execute: () => reply.promise } },
    );
    const paid = await call("pay", args);
    await runtime.as("olga").resolve((await runtime.as("alice").undo(paid.callId)).callId, { action: "absent" });
    await expect.poll(async () => (await view(paid)).compensation.state).toBe("failed");
    reply.resolve({});
    await expect.poll(async () => (await view(paid)).compensation.state).toBe("succeeded");
  });
});
