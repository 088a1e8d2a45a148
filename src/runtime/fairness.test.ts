import { expect, test } from "vitest";
import { sqlite } from "../stores/sqlite/index.ts";
import { deferred, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

/** "acme:3" is the third principal of the tenant "acme". */
const people = { get: (id) => ({ id, tenant: id.split(":")[0] }) };
const limits = { concurrency: 24, queuedCalls: 48 };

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

/** A store that counts the rows that it gives. */
function counting(path = ":memory:") {
  const [store, count] = [sqlite(path), { rows: 0, sweeps: 0 }];
  const counted = (name) => async (query) => {
    const rows = await store[name](query);
    count.rows += rows.length;
    if (query.order === "due") count.sweeps += 1;
    return rows;
  };
  return { count, store: { ...store, findCalls: counted("findCalls"), entries: counted("entries") } };
}

test("a process does not keep reading due calls whose tool it lacks", async () => {
  const path = tempFile();
  const policy = () => ({ decision: "defer", until: Date.now() + 50 });
  const owner = await started({ path, tools: [new Finance().payTool()], policy, background: false });
  await Promise.all(Array.from({ length: 250 }, (_, n) => owner.call("pay", { to: "x", cents: n + 1 })));
  const { count, store } = counting(path);
  await started({ store });
  await expect.poll(() => count.sweeps, { timeout: 15_000 }).toBeGreaterThan(6);
  const { rows, sweeps } = count;
  await expect.poll(() => count.sweeps, { timeout: 15_000 }).toBeGreaterThan(sweeps + 2);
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
