import { expect, test } from "vitest";
import { z } from "zod";
import { systemClock } from "../core/model/clock.ts";
import { defineWorkflow } from "../index.ts";
import { Finance, gist, readTool, tempFile } from "./harness.fixture.ts";
import { answer, company, day, hour, office } from "./rules.fixture.ts";

test("a pause refuses new calls on every node within a second, answers repeats, and is audited", async () => {
  const path = tempFile();
  const { pay, turn, clock, effects, events } = await office({ path });
  const { ops } = await office({ path, clock });
  const [chat, proposal] = [turn(), { name: "pay", arguments: { to: "a", cents: 1 } }];
  await chat.call(proposal);
  const { id } = await ops.pause({ tool: "pay", reason: "A runaway agent" });
  await clock.jump(1000);
  const refused = await pay(2);
  expect(refused.error).toMatchObject({ code: "UNAVAILABLE", message: expect.stringContaining("A runaway agent") });
  expect((await events(refused.callId))[0].pause).toBe(id);
  expect((await chat.call(proposal)).replayed).toBe(true);
  expect([answer(await ops.resume(id)), answer(await ops.resume(id))]).toEqual(["accepted", "CONFLICT"]);
  await clock.jump(1000);
  expect([gist(await pay(2)), effects.length]).toEqual(["succeeded", 2]);
  expect(await events(id)).toMatchObject([{ type: "paused", by: "ops", tool: "pay" }, { type: "resumed" }]);
});

test.each([
  [{}, "xx x "],
  [{ source: "bank" }, "xx x "],
  [{ principal: "alice" }, "xxx  "],
  [{ client: "bot" }, " x   "],
  [{ tool: "look", principal: "dave" }, "    x"],
])("a pause of %j stops what it names", async (request, stopped) => {
  const { pay, call, ops } = await office({ pay: { source: "bank" }, tools: [readTool("look", () => 1)] });
  await ops.pause(request);
  const outcomes = [
    await pay(1),
    await pay(2, { signIn: { client: "bot" } }),
    await call("look", {}),
    await pay(3, { who: "dave" }),
    await call("look", {}, "dave"),
  ];
  expect(outcomes.map((outcome) => (gist(outcome) === "UNAVAILABLE" ? "x" : " ")).join("")).toBe(stopped);
});

test("only an operator pauses, in their own tenant, and a misspelt field pauses nothing", async () => {
  const { pay, as, ops } = await office();
  await expect(as("bob").pause({})).rejects.toThrow("Only an operator");
  await expect(ops.pause({ tools: "pay" })).rejects.toThrow('did you mean "tool"');
  const { id } = await as("eve").pause({});
  expect([gist(await pay(1)), gist(await pay(1, { who: "eve" }))]).toEqual(["succeeded", "UNAVAILABLE"]);
  expect([answer(await as("olga").resume(id)), await as("olga").pauses()]).toEqual(["FORBIDDEN", []]);
});

test("a misspelt tool or source is refused, but not a tool that only another node has", async () => {
  const path = tempFile();
  const { ops, clock } = await office({ path, pay: { source: "bank" } });
  await expect(ops.pause({ tool: "pya" })).rejects.toThrow('Did you mean "pay"?');
  await expect(ops.pause({ tool: "look" })).rejects.toMatchObject({ code: "UNKNOWN_TOOL" });
  await expect(ops.pause({ source: "bnak" })).rejects.toThrow('Did you mean "bank"?');
  expect(await ops.pauses()).toEqual([]);
  const other = await office({ path, clock, tools: [readTool("look", () => 1)] });
  await other.call("look", {});
  await ops.pause({ tool: "look" });
  await clock.jump(1000);
  expect(gist(await other.call("look", {}))).toBe("UNAVAILABLE");
});

test.each([true, false])(
  "an approved call waits and does not expire (a process is looking: %s)",
  async (background) => {
    const shared = { path: tempFile(), finance: new Finance(), pay: { approval: "self" } };
    const { pay, approve, ops, clock, effects, reaches, events } = await office({ ...shared, background });
    const held = await pay(1);
    const { id } = await ops.pause({ tool: "pay" });
    await approve("alice", held);
    if (background)
      await expect.poll(async () => (await events(held.callId)).at(-1)).toMatchObject({ type: "paused", pause: id });
    await clock.jump(2 * day);
    expect(effects).toEqual([]);
    await ops.resume(id);
    if (!background) await office({ ...shared, clock });
    await reaches(held, "succeeded");
  },
);

test("an undo and a workflow's step wait, past the step's time limit", async () => {
  const workflows = [
    defineWorkflow({
      name: "payout",
      description: "Pays.",
      input: z.object({}),
      run: ({ step }) => step.call("pay", "pay", { to: "flow", cents: 1 }, { timeoutMs: hour }),
    }),
  ];
  const undo = ({ input }) => ({ name: "pay", arguments: { to: "back", cents: input.cents } });
  const { pay, ops, as, effects, clock } = await office({ pay: { undo }, workflows });
  const paid = await pay(1, { to: "a" });
  const { id } = await ops.pause({});
  expect(gist(await as("alice").undo(paid.callId))).toBe("pending");
  const { runId, status } = await as("alice").run("payout", { input: {} });
  await clock.jump(day);
  await clock.advance(1000);
  expect([status, (await as("alice").waitForRun(runId, { timeoutMs: 0 })).status]).toEqual(["waiting", "waiting"]);
  expect(effects).toEqual(["a:1"]);
  await ops.resume(id);
  await expect.poll(() => effects.toSorted()).toEqual(["a:1", "back:1", "flow:1"]);
});

test("reconcile is still asked, and the resend waits", async () => {
  let [attempts, pause] = [0, undefined];
  const execute = async () => {
    if (++attempts > 1) return "paid";
    pause = await ops.pause({});
    throw new Error("lost");
  };
  const { pay, ops, events, reaches } = await office({ pay: { execute, reconcile: () => ({ status: "absent" }) } });
  const lost = await pay(1);
  await expect
    .poll(async () => (await events(lost.callId)).map(({ type }) => type).slice(-2))
    .toEqual(["reconciled", "paused"]);
  expect(attempts).toBe(1);
  await ops.resume(pause.id);
  await reaches(lost, "succeeded");
});

test("reconcile goes on being asked about a call whose resend waits", async () => {
  let [attempts, status] = [0, "unsure"];
  const execute = async () => {
    attempts += 1;
    await ops.pause({});
    throw new Error("lost");
  };
  const { pay, ops, clock, reaches } = await office({
    pay: { execute, idempotent: true, reconcile: () => ({ status }) },
  });
  const lost = await pay(1);
  await expect.poll(async () => (await ops.inspect(lost.callId)).pausedBy).toBeDefined();
  await clock.advance(1500);
  status = "applied";
  await clock.advance(3000);
  await reaches(lost, "succeeded");
  expect(attempts).toBe(1);
});

test("a misspelt principal or client is refused, but not someone who has left", async () => {
  const people = company();
  const { ops, pay } = await office({ people });
  await pay(1, { signIn: { client: "agent" } });
  await expect(ops.pause({ principal: "Alice" })).rejects.toThrow('Did you mean "alice"?');
  await expect(ops.pause({ principal: "zzz" })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(ops.pause({ client: "agnet" })).rejects.toThrow('Did you mean "agent"?');
  people.delete("alice");
  await ops.pause({ principal: "alice" });
});

test("a directory that ignores case does not vouch for the wrong spelling", async () => {
  const { ops } = await office({ principal: (id) => ({ id: id.toLowerCase() }) });
  await expect(ops.pause({ principal: "Alice" })).rejects.toThrow('Did you mean "alice"?');
});

test.each([
  ["fails", () => Promise.reject(new Error("down"))],
  ["hangs", () => new Promise(() => {})],
])("a directory that %s does not stop a pause", async (_, principal) => {
  const { ops } = await office({ principal, clock: systemClock, limits: { guardMs: 600_000 } });
  expect(await ops.pause({ principal: "alice" })).toMatchObject({ principal: "alice" });
});
