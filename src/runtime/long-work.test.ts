import { describe, expect, test } from "vitest";
import { erasePrincipal } from "../core/audit/erasure.ts";
import { accepted, defineWorkflow, refuse } from "../index.ts";
import { deferred, Finance, gist, started, tempFile } from "./harness.fixture.ts";
import { kernelOf } from "./internals.ts";

const args = { to: "x", cents: 5 };
const patience = { timeout: 15_000 };
const paid = { output: { paid: true } };

async function payouts(overrides = {}, options = () => ({})) {
  const [jobs, path] = [[], tempFile()];
  const execute = ({ input }) => accepted({ reference: `J${jobs.push(input.to)}` });
  const tool = new Finance().payTool({ execute, ...overrides });
  const world = await started({ path, tools: [tool], ...options(tool) });
  const view = ({ callId }) => world.runtime.as("olga").inspect(callId);
  const reaches = (outcome, facts) => expect.poll(() => view(outcome), patience).toMatchObject(facts);
  return { ...world, jobs, path, view, reaches };
}

test("an accepted call stays pending, is joined by a repeat, and is completed from a process without the tool", async () => {
  const { jobs, path, call, wait } = await payouts();
  const outcome = await call("pay", args);
  expect([gist(outcome), (await call("pay", args)).callId]).toEqual(["pending", outcome.callId]);
  const { runtime } = await started({ path, background: false });
  expect(await runtime.complete("pay", "J1", paid)).toEqual({ accepted: true, callIds: [outcome.callId] });
  expect([(await wait(outcome)).output, jobs]).toEqual([{ paid: true }, ["x"]]);
});

test("accepted calls are joined and collected by their repeats, whatever else was done while they were pending", async () => {
  const { jobs, runtime, call } = await payouts();
  const other = { to: "y", cents: 5 };
  const [first, second] = [await call("pay", args), await call("pay", other)];
  expect(await call("pay", args)).toEqual(first);
  for (const reference of ["J1", "J2"]) await runtime.complete("pay", reference, paid);
  expect([await call("pay", other), await call("pay", args)]).toMatchObject(
    [second, first].map(({ callId }) => ({ callId, status: "succeeded" })),
  );
  expect(jobs).toEqual(["x", "y"]);
});

test("a rewording of an unknown call is still asked once the target has accepted its resend", async () => {
  const execute = ({ attempt }) => (attempt > 1 ? accepted({ reference: "J1" }) : Promise.reject(new Error("lost")));
  const { runtime, call, reaches } = await payouts({ execute, idempotent: true });
  const unknown = await call("pay", args);
  await reaches(unknown, { attempts: [{ end: "threw" }, { end: "accepted" }] });
  expect([gist(unknown), gist(await call("pay", { ...args, to: "X" }))]).toEqual(["unknown", "held"]);
  await runtime.complete("pay", "J1", paid);
  expect(gist(await call("pay", { ...args, to: "x " }))).toBe("held");
});

test("an accepted call is not replayed over the change that was queued behind it", async () => {
  const { runtime, call, reaches } = await payouts({ resource: () => "account" });
  await call("pay", args);
  const queued = await call("pay", { ...args, cents: 6 });
  for (const reference of ["J1", "J2"]) await runtime.complete("pay", reference, paid);
  await reaches(queued, { state: "succeeded" });
  expect(gist(await call("pay", args))).toBe("held");
});

test("a refusal fails the call and frees its key", async () => {
  const { runtime, jobs, call, wait } = await payouts({ key: ({ input }) => input.to });
  const outcome = await call("pay", args);
  await runtime.complete("pay", "J1", { refusal: refuse("CONFLICT", "The account is closed.") });
  expect((await wait(outcome)).error).toMatchObject({ code: "CONFLICT", message: "The account is closed." });
  expect([gist(await call("pay", args)), jobs.length]).toEqual(["pending", 2]);
});

describe("a retry under the reference of a refused call", () => {
  const refused = { refusal: refuse("CONFLICT", "余额不足") };

  /** `meanwhile` runs inside the retry's `execute`. */
  async function retried(meanwhile = async (_runtime) => {}, between = async (_runtime) => {}) {
    const bank = { requests: 0 };
    const world = await payouts({
      key: ({ input }) => input.to,
      async execute() {
        if (++bank.requests === 2) await meanwhile(world.runtime);
        return accepted({ reference: "P1" });
      },
    });
    const first = await world.call("pay", args);
    await world.runtime.complete("pay", "P1", refused);
    await between(world.runtime);
    return { ...world, bank, first, retry: await world.call("pay", args) };
  }

  test("takes its own completion, which leaves the first call alone", async () => {
    const { runtime, first, retry, view } = await retried();
    expect((await runtime.complete("pay", "P1", paid)).callIds).toEqual([retry.callId]);
    await runtime.complete("pay", "P1", refused);
    expect([await view(first), await view(retry)]).toMatchObject([
      { state: "failed", attention: undefined },
      { state: "succeeded", attention: undefined },
    ]);
  });

  test.each([
    ["after", false],
    ["before", true],
  ])("is not failed by the first refusal, sent again %s it is accepted", async (_when, isEarly) => {
    const sendAgain = (runtime) => runtime.complete("pay", "P1", refused);
    const { runtime, bank, retry, call, view, wait } = await retried(isEarly ? sendAgain : undefined);
    if (!isEarly) await sendAgain(runtime);
    expect(await view(retry)).toMatchObject({ state: "unknown", attention: "unknown" });
    expect([gist(await call("pay", args)), bank.requests]).toEqual(["unknown", 2]);
    await runtime.complete("pay", "P1", paid);
    expect(gist(await wait(retry))).toBe("succeeded");
    expect((await view(retry)).attention).toBeUndefined();
  });

  test("frees its key once an operator confirms that the same refusal was its own", async () => {
    const { runtime, bank, retry, call, view } = await retried();
    await runtime.complete("pay", "P1", refused);
    await runtime.as("olga").resolve(retry.callId, { action: "absent" });
    const third = await call("pay", args);
    await runtime.complete("pay", "P1", refused);
    expect([bank.requests, (await view(third)).state]).toEqual([3, "unknown"]);
  });

  test("is not failed by the refusal of a call that has been erased", async () => {
    const erase = (runtime) =>
      erasePrincipal(kernelOf(runtime).store, ["s"], Date.now(), { id: "alice", tenant: "acme" }, "ops");
    const { runtime, retry, view } = await retried(undefined, erase);
    await runtime.complete("pay", "P1", refused);
    expect((await view(retry)).state).toBe("unknown");
  });

  test("is failed by a refusal in other words", async () => {
    const { runtime, retry, wait } = await retried();
    await runtime.complete("pay", "P1", { refusal: refuse("CONFLICT", "账户已冻结") });
    expect((await wait(retry)).error.message).toBe("账户已冻结");
  });

  test("takes a completion that overtakes its acceptance", async () => {
    const { retry } = await retried(async (runtime) => {
      for (const completion of [paid, refused]) await runtime.complete("pay", "P1", completion);
    });
    expect(retry).toMatchObject({ status: "succeeded", output: paid.output });
  });

  test("does not take one that came before it was sent", async () => {
    const { retry } = await retried(undefined, async (runtime) => {
      await runtime.complete("pay", "P1", { refusal: refuse("CONFLICT", "余额不足。") });
      await new Promise((resolve) => setTimeout(resolve, 3));
    });
    expect(gist(retry)).toBe("pending");
  });
});

test("a completion that comes before its call is recorded is kept for it", async () => {
  const { runtime, call } = await payouts({
    async execute() {
      expect(await runtime.complete("pay", 7, paid)).toEqual({ accepted: true, callIds: [] });
      return accepted({ reference: "7" });
    },
  });
  expect(await call("pay", args)).toMatchObject({ status: "succeeded", output: { paid: true } });
});

test("a second completion changes nothing, and reaches an operator if it says otherwise", async () => {
  const { runtime, call, view } = await payouts();
  const outcome = await call("pay", args);
  for (let time = 0; time < 2; time++) await runtime.complete("pay", "J1", paid);
  expect((await view(outcome)).attention).toBeUndefined();
  await runtime.complete("pay", "J1", { refusal: refuse("CONFLICT", "Returned.") });
  expect(await view(outcome)).toMatchObject({ state: "succeeded", output: { paid: true }, attention: "late_result" });
});

test("it is never resent unasked: past its time limit it is unknown, until the completion comes", async () => {
  let [attempts, asks] = [0, 0];
  const { runtime, call, reaches, wait } = await payouts({
    idempotent: true,
    execute: () => accepted({ reference: `J${++attempts}`, timeoutMs: 300 }),
    reconcile: () => ++asks && { status: "absent" },
  });
  const outcome = await call("pay", args);
  await reaches(outcome, { state: "unknown", attention: "unknown", lastAnswer: expect.stringContaining("accepted") });
  await runtime.complete("pay", "J1", paid);
  expect([gist(await wait(outcome)), attempts, asks > 0]).toEqual(["succeeded", 1, true]);
});

test("`reconcile` settles it when no completion comes", async () => {
  const { call, wait } = await payouts({ reconcile: () => ({ status: "applied", output: "found" }) });
  expect((await wait(await call("pay", args))).output).toBe("found");
});

test("an acceptance that comes after a timeout ends the doubt", async () => {
  const arrives = deferred();
  const { runtime, call, reaches, wait } = await payouts({ timeoutMs: 20, execute: () => arrives.promise });
  const outcome = await call("pay", args);
  arrives.resolve(accepted({ reference: "late" }));
  await reaches(outcome, { state: "running", attention: undefined, accepted: { reference: "late" } });
  await runtime.complete("pay", "late", paid);
  expect([gist(outcome), gist(await wait(outcome))]).toEqual(["unknown", "succeeded"]);
});

test("an acceptance that comes after the call was written off reaches an operator", async () => {
  const arrives = deferred();
  const { runtime, call, reaches } = await payouts({ timeoutMs: 20, execute: () => arrives.promise });
  const outcome = await call("pay", args);
  await runtime.as("olga").resolve(outcome.callId, { action: "absent" });
  arrives.resolve(accepted({ reference: "late" }));
  await reaches(outcome, { accepted: { reference: "late" } });
  expect(await runtime.as("olga").calls({ needsAttention: true })).toMatchObject([{ id: outcome.callId }]);
});

test("and takes its key back, so that no retry starts a second job", async () => {
  const arrives = deferred();
  let attempts = 0;
  const overrides = { timeoutMs: 20, key: ({ input }) => input.to, execute: () => ++attempts && arrives.promise };
  const { runtime, call, reaches, approve, wait } = await payouts({ ...overrides, approval: "self" });
  const first = await call("pay", args);
  await approve("alice", first);
  await reaches(first, { state: "unknown" });
  await runtime.as("olga").resolve(first.callId, { action: "absent" });
  const retry = await call("pay", args);
  arrives.resolve(accepted({ reference: "late" }));
  await reaches(first, { accepted: { reference: "late" } });
  expect([(await approve("alice", retry)).accepted, gist(await call("pay", { ...args, cents: 6 }))]).toEqual([
    false,
    "CONFLICT",
  ]);
  await runtime.complete("pay", "late", paid);
  expect([gist(await wait(retry)), attempts]).toEqual(["succeeded", 1]);
});

test("a reference that two tenants share completes only the tenant that is named", async () => {
  const { runtime, call, view } = await payouts({ execute: () => accepted({ reference: "1" }) });
  const [acme, other] = [await call("pay", args), await call("pay", args, "eve")];
  expect((await runtime.complete("pay", "1", paid)).error.code).toBe("CONFLICT");
  expect((await runtime.complete("pay", "1", paid, { tenant: "other" })).callIds).toEqual([other.callId]);
  expect((await view(acme)).state).toBe("running");
});

test("a workflow waits for the completion, and gets its output", async () => {
  const { runtime } = await payouts({}, (tool) => ({
    workflows: [defineWorkflow({ name: "flow", run: ({ step }) => step.call("pay", tool, args) })],
  }));
  const { runId, status } = await runtime.as("alice").run("flow", {});
  await runtime.complete("pay", "J1", paid);
  expect([status, (await runtime.as("alice").waitForRun(runId)).output]).toEqual(["waiting", { paid: true }]);
});

test("a workflow's own steps do not come between its call and a repeat of that", async () => {
  const { runtime, turn, reaches, wait, jobs } = await payouts({}, (tool) => ({
    workflows: [
      defineWorkflow({
        name: "flow",
        description: "Pays.",
        tool: { authorize: () => true, approval: "never" },
        run: ({ step }) => step.call("pay", tool, args),
      }),
    ],
  }));
  const one = turn();
  const call = () => one.call({ name: "flow", arguments: {} });
  const first = await call();
  await expect.poll(() => jobs, patience).toHaveLength(1);
  expect(await call()).toEqual(first);
  await runtime.complete("pay", "J1", paid);
  await reaches(first, { state: "succeeded" });
  expect(await call()).toMatchObject({ callId: first.callId, status: "succeeded" });
  await wait(first);
  expect([await call(), jobs]).toMatchObject([{ callId: first.callId, replayed: true }, ["x"]]);
});

test("a malformed completion is refused", async () => {
  const { runtime } = await payouts();
  await expect(runtime.complete("pay", "J1", { refusal: "no" })).rejects.toThrow(/either/);
  await expect(runtime.complete("pay", "", paid)).rejects.toThrow(/reference/);
});

test("a completion for a misspelt tool is refused, and not kept as an early one", async () => {
  const { runtime } = await started({ tools: [new Finance().payTool()] });
  expect(await runtime.complete("pya", "r1", { output: 1 })).toMatchObject({
    accepted: false,
    error: { code: "UNKNOWN_TOOL", message: expect.stringContaining('Did you mean "pay"?') },
  });
});
