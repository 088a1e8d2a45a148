import { expect, test } from "vitest";
import { refuse } from "../index.ts";
import { fakeClock } from "../quality/testing/index.ts";
import { Finance, gist, started } from "./harness.fixture.ts";

/** An approved payment whose target is down. */
async function approvedInOutage(fields = {}) {
  const [clock, finance, target] = [fakeClock(), new Finance(), { isUp: false }];
  const execute = ({ input }) =>
    target.isUp ? finance.pay(input) : refuse("UNAVAILABLE", "The connection was refused.");
  const tools = [finance.payTool({ approval: { role: "manager" }, execute, ...fields })];
  const { runtime, call, approve } = await started({ clock, tools });
  const held = await call("pay", { to: "x", cents: 5 });
  await approve("bob", held);
  const alice = runtime.as("alice");
  const after = async (seconds) => {
    for (let second = 0; second < seconds; second += 2) await clock.advance(2000);
    return gist(await alice.wait(held.callId, { timeoutMs: 0 }));
  };
  return { finance, target, held, alice, after };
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
