import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../index.ts";
import { openaiChat } from "../providers/openai/index.ts";
import { fakeClock } from "../quality/testing/fake-clock.ts";
import { chatResponse, Finance, gist, started, tempFile } from "./harness.fixture.ts";
import { identityOf, kernelOf } from "./internals.ts";

const set = (value) => ({ name: "set", arguments: { value } });
const refund = { name: "pay", arguments: { to: "x", cents: 5 } };
const notesOf = (outcome) => outcome.approval?.preview.notes.map(({ kind }) => kind);

/** A record that holds whatever was written last. */
function register(overrides = {}) {
  const written = [];
  const tool = defineTool({
    name: "set",
    description: "Set the value.",
    effect: "write",
    input: z.object({ value: z.string() }),
    resource: () => "register",
    authorize: () => true,
    approval: "never",
    execute: ({ input }) => ({ writes: written.push(input.value) }),
    ...overrides,
  });
  return { written, tools: [tool] };
}

async function refunds(overrides = {}, options = {}) {
  const finance = new Finance();
  return { finance, ...(await started({ tools: [finance.payTool(overrides)], ...options })) };
}

describe("A, B, A leaves A", () => {
  test("in three turns whose results were only inspected", async () => {
    const { written, tools } = register({ approval: "self" });
    const { runtime, turn, approve } = await started({ tools });
    for (const value of ["locked", "open", "locked"]) {
      const held = await turn().call(set(value));
      await approve("alice", held);
      await expect.poll(async () => (await runtime.as("alice").inspect(held.callId)).state).toBe("succeeded");
    }
    expect(written).toEqual(["locked", "open", "locked"]);
  });

  test("in one response whose calls each need approval", async () => {
    const { written, tools } = register({ approval: "self" });
    const { runtime, turn } = await started({ tools });
    const calls = ["A", "B", "A"].map((value) => ["set", { value }]);
    const { outcomes } = await turn().handle(openaiChat, chatResponse("r", calls));
    expect(outcomes.map(gist)).toEqual(["held", "pending", "pending"]);
    expect(outcomes[1].waitsFor).toEqual({ tool: "set", callId: outcomes[0].callId });
    const approveNext = async () => {
      for (const { id, digest } of await runtime.as("alice").approvals())
        await runtime.as("alice").approve(id, { digest });
      return written;
    };
    await expect.poll(approveNext, { timeout: 10_000 }).toEqual(["A", "B", "A"]);
  });

  test("on two nodes whose clocks disagree, and after one steps back", async () => {
    const [{ written, tools }, path] = [register(), tempFile()];
    const offsetsMs = [0, -800];
    const clockOf = (node) => ({ ...fakeClock(), now: () => 1.8e12 + offsetsMs[node] });
    const nodes = [
      await started({ path, tools, clock: clockOf(0) }),
      await started({ path, tools, clock: clockOf(1) }),
    ];
    const write = (node, value) => nodes[node].turn("alice", { id: "t", replayWindowMs: 60_000 }).call(set(value));
    await write(0, "A");
    await write(1, "B");
    offsetsMs[0] = -3_600_000;
    await write(0, "A");
    expect(written).toEqual(["A", "B", "A"]);
  });

  test("when B was proposed first, and approved after A", async () => {
    const { written, tools } = register();
    const other = defineTool({ ...tools[0], name: "set_slowly", approval: "self" });
    const { turn, approve, wait } = await started({ tools: [...tools, other] });
    const one = turn();
    const held = await one.call({ name: "set_slowly", arguments: { value: "B" } });
    await one.call(set("A"));
    await approve("alice", held);
    await wait(held);
    await one.call(set("A"));
    expect(written).toEqual(["A", "B", "A"]);
  });
});

test("a replay says that its record has changed since", async () => {
  const { tools } = register({ key: ({ input }) => input.value });
  const { turn } = await started({ tools });
  await turn().call(set("submitted"));
  expect((await turn().call(set("submitted"))).changedSince).toBeUndefined();
  await turn().call(set("closed"));
  const { outcomes, messages } = await turn().handle(openaiChat, chatResponse("r", [["set", { value: "submitted" }]]));
  expect(outcomes[0]).toMatchObject({ replayed: true, changedSince: true });
  expect(messages.at(-1).content).toContain("has changed since");
});

describe("an automatic write that is proposed again in the next turn", () => {
  test("is asked, and told that it ran once", async () => {
    const { finance, turn } = await refunds();
    const first = await turn().call(refund);
    const { approval } = await turn().call(refund);
    expect(approval.preview.notes).toEqual([
      {
        kind: "repeat",
        callId: first.callId,
        phrase: { code: "repeats_success", values: { at: expect.any(String), tools: [] } },
        message: expect.stringContaining("already ran once"),
      },
    ]);
    expect(finance.effects).toHaveLength(1);
  });

  test.each([
    ["ten minutes later", {}, ({ clock }) => clock.advance(600_001)],
    ["after another turn's change", {}, ({ turn }) => turn().call({ name: "pay", arguments: { to: "y", cents: 1 } })],
    ["for a draft", { effect: "draft" }, () => {}],
    ["where each proposal is new", { repeats: "run" }, () => {}],
  ])("is new %s", async (_when, overrides, between) => {
    const clock = fakeClock();
    const world = await refunds(overrides, { clock });
    await world.turn().call(refund);
    await between({ ...world, clock });
    expect(await world.turn().call(refund)).toMatchObject({ status: "succeeded", replayed: false });
  });
});

test.each([
  [{ singleCall: true }, "succeeded", 2],
  [{ replayWindowMs: 60_000 }, "succeeded", 1],
  [{ replayWindowMs: 60_000, canAsk: true }, "held", 1],
])("a caller with no turns of its own, %j, is told %s", async (hints, status, effects) => {
  const { finance, runtime } = await refunds();
  const call = () =>
    kernelOf(runtime)
      .turn(identityOf(runtime.as("alice")), { conversation: "c", ...hints })
      .call(refund);
  await call();
  expect([gist(await call()), finance.effects.length]).toEqual([status, effects]);
});

test.each([
  ["run", ["succeeded", "succeeded"], 2],
  ["ask", ["succeeded", "held"], 1],
])('two equal calls in one response, with repeats: "%s"', async (repeats, statuses, effects) => {
  const { finance, turn } = await refunds({ repeats });
  const { outcomes } = await turn().handle(openaiChat, chatResponse("r", Array(2).fill(["pay", refund.arguments])));
  expect([outcomes.map(gist), finance.effects.length]).toEqual([statuses, effects]);
});

describe("a result that was never delivered", () => {
  async function approvedUnseen(options) {
    const world = await refunds({ approval: ({ input }) => (input.to === "x" ? "self" : "never") }, options);
    const held = await world.turn().call(refund);
    await world.approve("alice", held);
    await expect.poll(async () => (await world.runtime.as("alice").inspect(held.callId)).state).toBe("succeeded");
    return world;
  }

  test("is asked about once another change has been proposed, and the requester is told which", async () => {
    const { turn } = await approvedUnseen();
    await turn().call({ name: "pay", arguments: { to: "y", cents: 1 } });
    const [note] = (await turn().call(refund)).approval.preview.notes;
    expect(note).toMatchObject({ kind: "repeat", message: expect.stringContaining('After it came "pay"') });
  });

  test("is asked about after a day", async () => {
    let aheadMs = 0;
    const clock = { now: () => Date.now() + aheadMs, after: (ms, run) => clearTimeout.bind(null, setTimeout(run, ms)) };
    const { turn } = await approvedUnseen({ clock });
    aheadMs = 25 * 3_600_000;
    expect(notesOf(await turn().call(refund))).toEqual(["repeat"]);
  });
});

test("a failed retry does not hide the success before it", async () => {
  const { finance, runtime, turn } = await refunds();
  await turn().call(refund);
  await runtime.as("alice").cancel((await turn().call(refund)).callId);
  expect([notesOf(await turn().call(refund)), finance.effects.length]).toEqual([["repeat"], 1]);
});

test("tools of one name and different upstreams neither run nor repeat each other's calls", async () => {
  const [here, there, path] = [new Finance(), new Finance(), tempFile()];
  const other = await started({ path, tools: [there.payTool({ approval: "self", binding: "there" })] });
  const own = await started({ path, tools: [here.payTool({ approval: "self", binding: "here" })] });
  const [held, elsewhere] = [await own.turn().call(refund), await other.turn().call(refund)];
  expect(elsewhere.callId).not.toBe(held.callId);
  await other.approve("alice", held);
  await own.wait(held);
  expect([here.effects, there.effects]).toEqual([["x:5"], []]);
});
