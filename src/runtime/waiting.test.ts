import { expect, test, vi } from "vitest";
import { defineWorkflow } from "../index.ts";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { deferred, Finance, started, tempFile } from "./harness.fixture.ts";

const payment = { to: "x", cents: 1 };
const many = (make) => Array.from({ length: 6 }, make);

/** Two processes. The one `here` has no background work, so it reads only for those who wait in it. */
async function twoProcesses(pay) {
  const [path, clock] = [tempFile(), fakeClock()];
  const run = ({ step }) => step.call("pay", "pay", payment);
  const workflows = [defineWorkflow({ name: "payout", description: "Pay.", input: { type: "object" }, run })];
  const options = { path, clock, workflows, tools: [new Finance().payTool(pay)] };
  const store = sqlite(path);
  const there = await started(options);
  const here = await started({ ...options, store, background: false });
  return {
    here,
    there,
    clock,
    /** How many calls and records are read here in a second in which nothing happens. */
    async idleReads() {
      await clock.advance(1000);
      const reads = ["calls", "findCalls", "record", "entries"].map((method) => vi.spyOn(store, method));
      await clock.advance(1000);
      return reads.flatMap(({ mock }) => mock.calls).length;
    },
    async soon(waits) {
      const all = vi.fn();
      void Promise.all(waits).then(all);
      for (let polls = 0; polls < 20 && all.mock.calls.length === 0; polls++) await clock.advance(200);
      return all.mock.calls[0]?.[0];
    },
  };
}

test("those who wait for a held call read nothing until another process decides it", async () => {
  const { here, there, idleReads, soon } = await twoProcesses({ approval: "self" });
  const held = await there.call("pay", payment);
  const waits = many(() => here.wait(held));
  expect(await idleReads()).toBe(0);
  await there.approve("alice", held);
  expect(await soon(waits)).toMatchObject(many(() => ({ status: "succeeded" })));
});

test.each([
  ["an identical call", {}, () => payment],
  ["a call on their resource", { resource: () => "account" }, (n) => ({ to: "x", cents: 2 + n })],
])("those behind %s read nothing until it is in doubt in another process", async (_what, more, argumentsOf) => {
  const [begun, reply] = [deferred(), deferred()];
  const execute = () => {
    begun.resolve();
    return reply.promise.then(() => Promise.reject(new Error("The reply was lost.")));
  };
  const { here, there, idleReads, soon } = await twoProcesses({ ...more, execute });
  void there.call("pay", payment);
  await begun.promise;
  const waits = many((_, n) => here.call("pay", argumentsOf(n)));
  await expect.poll(() => there.runtime.as("alice").calls()).toHaveLength(7);
  expect(await idleReads()).toBe(0);
  reply.resolve();
  expect(await soon(waits)).toHaveLength(6);
});

test("those who wait for a run or follow its events read nothing until another process moves it", async () => {
  const { here, there, idleReads, soon } = await twoProcesses({ approval: "self" });
  const { runId, outcomes } = await there.runtime.as("alice").run("payout", { input: {} });
  const alice = here.runtime.as("alice");
  const lastEvent = async () => {
    for await (const event of alice.runEvents(runId, { follow: true })) if (event.type === "finished") return event.run;
    return undefined;
  };
  const waits = [...many(() => alice.waitForRun(runId)), ...many(lastEvent)];
  expect(await idleReads()).toBe(0);
  await there.approve("alice", outcomes[0]);
  expect(new Set((await soon(waits)).map(({ status }) => status))).toEqual(new Set(["completed"]));
});

test("a quiet stream of events ends when its reader loses access", async () => {
  const { here, there, clock } = await twoProcesses({ approval: "self" });
  const { runId } = await there.runtime.as("alice").run("payout", { input: {} });
  const events = here.runtime.as("alice").runEvents(runId, { follow: true })[Symbol.asyncIterator]();
  while ((await events.next()).value.type !== "waiting");
  const next = events.next().catch(({ code }) => code);
  here.people.delete("alice");
  await clock.jump(15_000);
  expect(await next).toBe("FORBIDDEN");
});
