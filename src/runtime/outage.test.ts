import { expect, test } from "vitest";
import { refuse } from "../index.ts";
import { fakeClock } from "../quality/testing/index.ts";
import { Finance, gist, started, tempFile } from "./harness.fixture.ts";

/** An approved payment whose target is down. */
async function approvedInOutage(fields = {}, options = {}) {
  const [clock, finance, target] = [options.clock ?? fakeClock(), new Finance(), { isUp: false }];
  const execute = ({ input }) =>
    target.isUp ? finance.pay(input) : refuse("UNAVAILABLE", "The connection was refused.");
  const tools = [finance.payTool({ approval: { role: "manager" }, execute, ...fields })];
  const { runtime, call, approve } = await started({ ...options, clock, tools });
  const held = await call("pay", { to: "x", cents: 5 });
  await approve("bob", held);
  const alice = runtime.as("alice");
  const after = async (seconds) => {
    for (let second = 0; second < seconds; second += 2) await clock.advance(2000);
    return gist(await alice.wait(held.callId, { timeoutMs: 0 }));
  };
  return { runtime, clock, tools, finance, target, held, alice, after };
}

test("an approved call waits out its target's restart, and runs once", async () => {
  const { finance, target, after } = await approvedInOutage();
  expect(await after(60)).toBe("pending");
  target.isUp = true;
  expect(await after(90)).toBe("succeeded");
  expect(finance.effects).toEqual(["x:5"]);
});

test("it can be cancelled meanwhile", async () => {
  const { finance, target, held, alice, after } = await approvedInOutage();
  await after(20);
  expect(await alice.cancel(held.callId)).toMatchObject({ accepted: true });
  target.isUp = true;
  expect([await after(60), finance.effects]).toEqual(["CANCELLED", []]);
});

test.each([
  ["ten minutes", {}, 610],
  ["its approval", { approval: { role: "manager", ttlMs: 30_000 } }, 34],
  ["the tool's own retries", { retry: { attempts: 2 } }, 6],
])("it does not outlast %s", async (_limit, fields, seconds) => {
  const { finance, target, after } = await approvedInOutage(fields);
  expect(await after(seconds)).toBe("UNAVAILABLE");
  target.isUp = true;
  expect([await after(60), finance.effects]).toEqual(["UNAVAILABLE", []]);
});

test("it is not paid by a process that starts after its approval has ended", async () => {
  const path = tempFile();
  const { runtime, clock, tools, finance, target, held, after } = await approvedInOutage({}, { path });
  await after(20);
  await runtime.close();
  await clock.advance(3 * 24 * 3600_000);
  target.isUp = true;
  const alice = (await started({ path, clock, tools })).runtime.as("alice");
  await expect.poll(async () => (await alice.inspect(held.callId)).state).toBe("expired");
  expect(finance.effects).toEqual([]);
});

test("it is not paid in a later window of its budget", async () => {
  const budgets = [{ name: "b", amounts: { pay: ({ input }) => input.cents }, limit: 5, window: { day: "UTC" } }];
  const clock = fakeClock(Date.parse("2027-03-01T23:59:00Z"));
  const { finance, after } = await approvedInOutage({}, { budgets, clock });
  expect([await after(64), finance.effects]).toEqual(["UNAVAILABLE", []]);
});

test("a reply that is lost after the outage is recovered as usual", async () => {
  const seen = { attempts: 0, paid: 0 };
  const execute = () => {
    if (++seen.attempts < 10) return refuse("UNAVAILABLE", "The connection was refused.");
    if (seen.attempts === 10) throw new Error("socket hang up");
    return ++seen.paid;
  };
  const { after } = await approvedInOutage({ execute, reconcile: () => ({ status: "absent" }) });
  expect([await after(300), seen.paid]).toEqual(["succeeded", 1]);
});
