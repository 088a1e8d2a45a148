import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineTool, StoreError } from "../index.ts";
import { openaiChat } from "../providers/openai/index.ts";
import { memoryStore } from "../stores/memory.fixture.ts";
import { chatResponse, deferred, Finance, gist, started } from "./harness.fixture.ts";

const set = (value, name = "set") => ({ name, arguments: { value } });
const notesOf = (outcome) => outcome.approval?.preview.notes.map(({ kind }) => kind);
const onRecord = { resource: () => "register" };

/** Two tools that write one record. A value that starts with "held" needs approval, and "lost" loses its first reply. */
async function register(overrides = {}, options = {}) {
  const written = [];
  const tool = defineTool({
    name: "set",
    description: "Set the value.",
    effect: "write",
    input: z.object({ value: z.string() }),
    authorize: () => true,
    approval: ({ input }) => (input.value.startsWith("held") ? "self" : "never"),
    execute({ input }) {
      const isLost = input.value === "lost" && !written.includes("lost");
      written.push(input.value);
      if (isLost) throw new Error("The connection was lost.");
    },
    ...overrides,
  });
  const world = await started({ tools: [tool, defineTool({ ...tool, name: "put" })], ...options });
  const view = ({ callId }) => world.runtime.as("alice").inspect(callId);
  const reaches = (outcome, state) => expect.poll(() => view(outcome), { timeout: 15_000 }).toMatchObject({ state });
  const run = (held) => world.approve("alice", held).then(() => reaches(held, "succeeded"));
  const settle = ({ callId }) => world.runtime.as("olga").resolve(callId, { action: "applied" });
  return { ...world, written, view, reaches, run, settle };
}

describe("A, B, A does not report A and leave B", () => {
  test("where B was queued while A was still open", async () => {
    const { turn, settle, wait } = await register(onRecord);
    const [first, second] = [await turn().call(set("lost")), await turn().call(set("B"))];
    await settle(first);
    expect(gist(await wait(second))).toBe("succeeded");
    expect(notesOf(await turn().call(set("lost")))).toEqual(["repeat"]);
  });

  test("where B ran while A was unknown, with no resource", async () => {
    const { written, turn, settle, reaches, view, run } = await register();
    const first = await turn().call(set("lost"));
    await turn().call(set("B", "put"));
    const third = await turn().call(set("lost"));
    expect(third).toMatchObject({ status: "pending", waitsFor: { callId: first.callId } });
    await settle(first);
    await reaches(third, "held");
    await run({ ...third, approval: (await view(third)).approval });
    expect(written).toEqual(["lost", "B", "lost"]);
  });

  test("and the A that waits is answered at once, whatever other people's calls are doing", async () => {
    const { turn } = await register(
      { execute: ({ input }) => input.value === "B" || Promise.reject(new Error("lost")) },
      {
        limits: { resourceQueue: 4 },
      },
    );
    await turn("dave").call(set("lost"));
    const first = await turn().call(set("lost"));
    await turn().call(set("B", "put"));
    expect(await turn().call(set("lost"))).toMatchObject({ status: "pending", waitsFor: { callId: first.callId } });
    for (const value of ["1", "2", "3", "4"]) await turn("bob").call(set("B", value));
    expect(gist(await turn().call(set("lost")))).toBe("pending");
  });

  test("where B was proposed first, and is still on its way", async () => {
    const gate = deferred();
    const { turn, approve, reaches } = await register({
      execute: ({ input }) => (input.value === "held B" ? gate.promise : undefined),
    });
    const one = turn();
    const held = await one.call(set("held B"));
    await one.call(set("A"));
    await approve("alice", held);
    await reaches(held, "running");
    expect(notesOf(await one.call(set("A")))).toEqual(["repeat"]);
    gate.resolve();
  });

  test("where the store could not take B, and the response is handled again", async () => {
    const store = memoryStore();
    let failures = 1;
    const commit = (writes) =>
      writes.some(({ call }) => call?.arguments.value === "B") && failures-- > 0
        ? Promise.reject(Object.assign(new StoreError("The store is busy."), { changedNothing: true }))
        : store.commit(writes);
    const { written, turn } = await register(onRecord, { store: { ...store, commit } });
    const one = turn();
    const calls = ["A", "B", "A"].map((value) => ["set", { value }]);
    const handle = async () => (await one.handle(openaiChat, chatResponse("r", calls))).outcomes.map(gist);
    expect(await handle()).toEqual(["succeeded", "UNAVAILABLE", "UNAVAILABLE"]);
    expect(await handle()).toEqual(["succeeded", "succeeded", "succeeded"]);
    expect(written).toEqual(["A", "B", "A"]);
  });
});

describe("a change that was proposed before A and ended after it does not make a repeat of A new", () => {
  test("on their resource", async () => {
    const { written, turn, run } = await register(onRecord);
    const one = turn();
    const held = await one.call(set("held B", "put"));
    await one.call(set("A"));
    await run(held);
    expect([notesOf(await one.call(set("A"))), written]).toEqual([["repeat"], ["A", "held B"]]);
  });

  test("in the next turn", async () => {
    const { written, turn, settle } = await register();
    const unknown = await turn().call(set("lost", "put"));
    await turn().call(set("A"));
    await settle(unknown);
    expect([notesOf(await turn().call(set("A"))), written]).toEqual([["repeat"], ["lost", "A"]]);
  });
});

test("approved calls are collected without a question, whatever ran while they were held", async () => {
  const { written, turn, run } = await register();
  const held = [await turn().call(set("held A")), await turn().call(set("held B"))];
  await turn().call(set("C"));
  for (const each of held) await run(each);
  for (const value of ["held A", "held B"])
    expect(await turn().call(set(value))).toMatchObject({ status: "succeeded", replayed: true });
  expect(written).toEqual(["C", "held A", "held B"]);
});

/** A store, and a copy of it from just after the first commit of a call that `isLast` accepts. */
function backedUpWhen(isLast) {
  const [live, backup] = [memoryStore(), memoryStore()];
  let isBackedUp = false;
  async function commit(writes) {
    if (!isBackedUp) await backup.commit(writes);
    isBackedUp ||= writes.some(({ call }) => call && isLast(call));
    return live.commit(writes);
  }
  return { store: { ...live, commit }, backup };
}

test("approved calls are collected without a question while they are still running", async () => {
  const gate = deferred();
  const { runtime, turn, approve, reaches } = await register({ execute: () => gate.promise });
  const held = [await turn().call(set("held A")), await turn().call(set("held B"))];
  for (const each of held) await approve("alice", each).then(() => reaches(each, "running"));
  const collected = turn().call(set("held A"));
  await expect.poll(() => runtime.as("alice").calls()).toHaveLength(3);
  gate.resolve();
  expect(await collected).toMatchObject({ callId: held[0].callId, status: "succeeded" });
});

test("an undo that a restored backup has only been asked for is put to `reconcile`, and not run again", async () => {
  const [{ store, backup }, keys] = [backedUpWhen((call) => call.compensation), []];
  const tool = {
    execute: ({ idempotencyKey }) => keys.push(idempotencyKey),
    reconcile: ({ idempotencyKey }) => ({ status: keys.includes(idempotencyKey) ? "applied" : "unsure" }),
    undo: () => set("before"),
  };
  const live = await register(tool, { store, background: false });
  const { callId } = await live.turn().call(set("A"));
  const undo = await live.runtime.as("alice").undo(callId);
  await (await register(tool, { store: backup })).reaches(undo, "unknown");
  expect(keys).toEqual([callId, undo.callId]);
});

test("a resend that is ready in a restored backup is put to `reconcile`, and not sent again", async () => {
  const [{ store, backup }, keys] = [backedUpWhen((call) => call.state === "ready"), []];
  const tool = {
    execute: ({ idempotencyKey, attempt }) =>
      attempt > 1 ? keys.push(idempotencyKey) : Promise.reject(new Error("lost")),
    reconcile: ({ idempotencyKey }) => ({ status: keys.includes(idempotencyKey) ? "applied" : "absent" }),
  };
  const live = await register(tool, { store });
  const outcome = await live.turn().call(set("A"));
  await live.reaches(outcome, "succeeded");
  await (await register(tool, { store: backup })).reaches(outcome, "succeeded");
  expect(keys).toEqual([outcome.callId]);
});

test("hundreds of replays do not hide the change that overtook an earlier one", async () => {
  const finance = new Finance();
  const { turn } = await started({ tools: [finance.payTool()] });
  const one = turn();
  const pay = (cents) => one.call({ name: "pay", arguments: { to: "x", cents } });
  await pay(1);
  for (let time = 0; time < 510; time++) await pay(2);
  expect([gist(await pay(1)), finance.effects]).toEqual(["held", ["x:1", "x:2"]]);
});

test("a late success does not swallow a call that repeats another success", async () => {
  const [finance, reply] = [new Finance(), deferred()];
  const execute = ({ input }) => (finance.pay(input).number === 1 ? reply.promise : "paid");
  const { runtime, call, approve, wait } = await started({ tools: [finance.payTool({ execute, timeoutMs: 20 })] });
  const [pay, olga] = [() => call("pay", { to: "x", cents: 1 }), runtime.as("olga")];
  const first = await pay();
  await olga.resolve(first.callId, { action: "absent" });
  await wait(first);
  const [second, third] = [await pay(), await pay()];
  expect([first, second, third].map(gist)).toEqual(["unknown", "succeeded", "held"]);
  reply.resolve("paid");
  await expect.poll(async () => (await olga.inspect(first.callId)).state).toBe("succeeded");
  await approve("alice", third);
  // The late success is news, so she is asked once more.
  const alice = runtime.as("alice");
  await expect.poll(() => alice.approvals()).toHaveLength(1);
  await approve("alice", { approval: (await alice.approvals())[0] });
  expect([(await wait(third)).callId, finance.effects.length]).toEqual([third.callId, 3]);
});
