import { expect, test } from "vitest";
import { z } from "zod";
import { defineWorkflow } from "../index.ts";
import { fakeClock } from "../quality/testing/index.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { deferred, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

/** "acme:3" is the third principal of the tenant "acme". */
const people = { get: (id) => ({ id, tenant: id.split(":")[0] }) };
const limits = { concurrency: 24, queuedCalls: 48 };
const patience = { timeout: 20_000 };
const hourMs = 3_600_000;

function skippingClock() {
  const clock = {
    aheadMs: 0,
    now: () => Date.now() + clock.aheadMs,
    after: (delayMs, callback) => clearTimeout.bind(null, setTimeout(callback, delayMs)),
  };
  return clock;
}

test.each([
  ["a tenant", (n) => [`acme:${n}`, `hang${n % 4}`], ["other:1", "hang0"]],
  ["a principal", (n) => ["acme:1", `hang${n % 4}`], ["acme:2", "hang0"]],
  ["a tool", (n) => [`tenant${n}:1`, "hang0"], ["tenant1:1", "hang1"]],
])("%s whose calls hang takes neither all the slots nor all the queue", async (_who, greedy, [who, tool]) => {
  const gate = deferred();
  const tools = [0, 1, 2, 3].map((n) => readTool(`hang${n}`, ({ input }) => input.quick ?? gate.promise));
  const { call } = await started({ tools, people, limits });
  const flood = Array.from({ length: 100 }, (_, n) => call(greedy(n)[1], {}, greedy(n)[0]));
  expect(gist(await flood.at(-1))).toBe("UNAVAILABLE");
  expect((await call(tool, { quick: "at once" }, who)).output).toBe("at once");
  gate.resolve(1);
  expect(new Set((await Promise.all(flood)).map(gist))).toEqual(new Set(["succeeded", "UNAVAILABLE"]));
});

test.each([
  [2, "acme"],
  [2, undefined],
  [12, "acme"],
])("%i hanging tools leave a slot for another tool in their own tenant, %s", async (hanging, tenant) => {
  const gate = deferred();
  const tools = Array.from({ length: hanging }, (_, n) => readTool(`hang${n}`, () => gate.promise));
  const people = { get: (id) => ({ id, tenant }) };
  const { call } = await started({ tools: [...tools, readTool("look", () => 1)], people, limits: { queuedCalls: 48 } });
  const flood = Array.from({ length: 200 }, (_, n) => call(`hang${n % hanging}`, {}, `user${n % 31}`));
  expect(gist(await flood.at(-1))).toBe("UNAVAILABLE");
  expect(gist(await call("look", {}, "bystander"))).toBe("succeeded");
  gate.resolve(1);
  await Promise.all(flood);
});

test.each([
  ["one principal's", () => "acme:1"],
  ["many principals'", (n) => `acme:${n}`],
])("another tenant's approved call takes its turn among %s calls to the same tool", async (_whose, who) => {
  const [gate, sent] = [deferred(), []];
  const execute = ({ input }) => gate.promise.then(() => sent.push(input.to));
  const { count, store } = counting();
  const tools = [new Finance().payTool({ approval: "self", concurrency: 1, execute })];
  const { call, approve } = await started({ store, tools, people });
  const held = [];
  for (let cents = 1; cents <= 30; cents++) held.push(await call("pay", { to: "acme", cents }, who(cents)));
  const other = await call("pay", { to: "other", cents: 1 }, "other:1");
  for (const [place, each] of held.entries()) await approve(who(place + 1), each);
  await approve("other:1", other);
  await passes(count, 2);
  gate.resolve(1);
  await expect.poll(() => sent.length, patience).toBe(31);
  expect(sent.indexOf("other")).toBeLessThanOrEqual(3);
});

test.each([
  ["a principal's", () => "acme:1", "acme:2"],
  ["a tenant's", (n) => `acme:${n}`, "other:1"],
])("%s resumed runs leave places for others, and all finish", async (_whose, greedy, bystander) => {
  const [gate, clock, count] = [deferred(), skippingClock(), { resumed: 0, finished: 0 }];
  const job = defineWorkflow({
    name: "job",
    input: z.object({ hangs: z.boolean() }),
    async run({ input, step }) {
      await step.sleep("nap", { ms: input.hangs ? hourMs : 2 * hourMs });
      count.resumed += 1;
      if (input.hangs) await gate.promise;
      count.finished += 1;
    },
  });
  const { runtime } = await started({ workflows: [job], people, clock });
  const start = (who, hangs) => runtime.as(who).run("job", { input: { hangs } });
  await Promise.all([...Array.from({ length: 400 }, (_, n) => start(greedy(n), true)), start(bystander, false)]);
  clock.aheadMs = 3 * hourMs;
  await expect.poll(() => count.finished, patience).toBe(1);
  expect(count.resumed).toBeLessThan(256);
  gate.resolve(1);
  await expect.poll(() => count.finished, patience).toBe(401);
});

test("a backlog that has no place is not read again for another's call, and is all done in the end", async () => {
  const [gate, clock, finance] = [deferred(), skippingClock(), new Finance()];
  const execute = ({ input }) => gate.promise.then(() => finance.pay(input));
  const tools = [finance.payTool({ name: "slow", execute }), finance.payTool({ approval: "self" })];
  const until = Date.now() + hourMs;
  const policy = ({ principal }) =>
    principal.id === "alice" && clock.now() < until ? { decision: "defer", until } : undefined;
  const { count, store } = counting();
  const { call, approve, wait } = await started({ store, tools, policy, clock, limits: { concurrency: 24 } });
  await Promise.all(Array.from({ length: 600 }, (_, n) => call("slow", { to: "x", cents: n + 1 })));
  clock.aheadMs = 2 * hourMs;
  await passes(count, 4);
  const { rows } = count;
  const other = await call("pay", { to: "y", cents: 1 }, "eve");
  await approve("eve", other);
  expect(gist(await wait(other, "eve"))).toBe("succeeded");
  expect(count.rows - rows).toBeLessThan(100);
  gate.resolve(1);
  await expect.poll(() => finance.effects.length, patience).toBe(601);
});

test("approved calls that queue for a slow tool leave background work to the others", async () => {
  const [gate, finance] = [deferred(), new Finance()];
  const slow = finance.payTool({ name: "slow", approval: "self", concurrency: 1, execute: () => gate.promise });
  const { call, approve, wait } = await started({ tools: [slow, finance.payTool({ approval: "self" })], limits });
  const queued = [];
  for (let cents = 1; cents <= 40; cents++) queued.push(await call("slow", { to: "x", cents }));
  for (const held of queued) await approve("alice", held);
  const other = await call("pay", { to: "y", cents: 1 });
  await approve("alice", other);
  expect(gist(await wait(other))).toBe("succeeded");
  gate.resolve(1);
  expect(gist(await wait(queued.at(-1)))).toBe("succeeded");
});

test("a breaker trips only for the principal whose calls fail", async () => {
  const look = readTool("look", ({ principal }) => (principal.id === "alice" ? Promise.reject(new Error("404")) : 1));
  const { call } = await started({ tools: [look] });
  for (let faults = 0; faults < 10; faults++) await call("look", {});
  expect([gist(await call("look", {})), gist(await call("look", {}, "dave"))]).toEqual(["UNAVAILABLE", "succeeded"]);
});

/** A store that counts the rows that it decodes. */
function counting(path = ":memory:") {
  const [store, count] = [sqlite(path), { rows: 0, sweeps: 0 }];
  const counted = (name) => async (query) => {
    const rows = await store[name](query);
    count.rows += rows.length;
    return rows;
  };
  const due = (query) => {
    if (!query.kind) count.sweeps += 1;
    return store.due(query);
  };
  const reads = { calls: counted("calls"), findCalls: counted("findCalls"), entries: counted("entries") };
  return { count, store: { ...store, ...reads, due } };
}

function passes(count, more) {
  const { sweeps } = count;
  return expect.poll(() => count.sweeps, patience).toBeGreaterThan(sweeps + more);
}

test("a process does not keep reading due calls whose tool it lacks", async () => {
  const path = tempFile();
  const policy = () => ({ decision: "defer", until: Date.now() + 50 });
  const owner = await started({ path, tools: [new Finance().payTool()], policy, background: false });
  await Promise.all(Array.from({ length: 250 }, (_, n) => owner.call("pay", { to: "x", cents: n + 1 })));
  const { count, store } = counting(path);
  await started({ store });
  await passes(count, 6);
  const { rows } = count;
  await passes(count, 4);
  expect(count.rows).toBe(rows);
});

test("a turn reads no more rows however many turns with a hold came before it", async () => {
  const { count, store } = counting();
  const { turn } = await started({ store, tools: [new Finance().payTool({ approval: "self" })], background: false });
  const rows = [];
  for (let cents = 1; cents <= 40; cents++) {
    const [one, before] = [turn(), count.rows];
    await one.call({ name: "pay", arguments: { to: "x", cents } });
    await one.end();
    rows.push(count.rows - before);
  }
  expect(rows[39]).toBe(rows[4]);
});

test("resumed workflows that fill every place still run the workflows that they call", async () => {
  const [clock, done] = [fakeClock(), []];
  const input = z.object({ n: z.number() });
  const tool = { authorize: () => true, approval: "never" };
  const child = defineWorkflow({
    name: "child",
    description: "Counts.",
    input,
    tool,
    run: ({ input }) => done.push(input.n),
  });
  const parent = defineWorkflow({
    name: "parent",
    input,
    async run({ input, step }) {
      await step.sleep("nap", { ms: 5000 });
      await step.call("go", "child", input);
    },
  });
  const { runtime } = await started({ clock, workflows: [child, parent] });
  for (let n = 0; n < 180; n++) await runtime.as("alice").run("parent", { input: { n } });
  await clock.advance(6000);
  await expect.poll(() => done.length, { timeout: 20_000 }).toBe(180);
});
