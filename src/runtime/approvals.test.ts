import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test } from "vitest";
import { openaiChat } from "../providers/openai/index.ts";
import { fakeClock } from "../quality/testing/index.ts";
import { chatResponse, Finance, gist, started, tempFile } from "./harness.fixture.ts";

async function held(id = "large", overrides = {}, options = {}) {
  const finance = new Finance();
  const world = await started({ tools: [finance.submitTool(overrides)], ...options });
  return { finance, ...world, outcome: await world.call("submit", { id }) };
}

function rewrite(path, edit) {
  const database = new DatabaseSync(path);
  const { id, body } = database.prepare("select id, body from countersign_calls").get();
  const call = JSON.parse(body);
  edit(call);
  database
    .prepare("update countersign_calls set body = ?, state = ?, due_at = 1 where id = ?")
    .run(JSON.stringify(call), call.state, id);
  database.close();
}

describe("deciding", () => {
  test("a held call shows its preview, and runs once when approved", async () => {
    const { finance, runtime, outcome, approve, wait } = await held();
    expect(outcome.approval.preview).toMatchObject({
      tool: "submit",
      arguments: { id: "large" },
      details: { amount: 900 },
    });
    expect(await runtime.as("bob").approvals()).toMatchObject([{ id: outcome.approval.id, requester: "alice" }]);
    expect(finance.effects).toEqual([]);
    expect(await approve("bob", outcome)).toEqual({ accepted: true });
    expect(await wait(outcome)).toMatchObject({ status: "succeeded", output: { reference: "R1" }, replayed: false });
    expect(await approve("carol", outcome)).toMatchObject({ accepted: false, error: { code: "CONFLICT" } });
    expect(finance.effects).toEqual(["large"]);
  });

  test.each(["alice", "dave", "eve", "olga", "nobody"])("%s cannot decide for a manager of the tenant", async (who) => {
    const { runtime, outcome, approve } = await held();
    expect(await runtime.as(who).approvals()).toEqual([]);
    expect(await approve(who, outcome)).toMatchObject({ accepted: false, error: { code: "FORBIDDEN" } });
    expect(await runtime.as(who).reject(outcome.approval.id)).toMatchObject({ accepted: false });
  });

  test("self means the requester alone, and not someone who acts for them", async () => {
    const { runtime, outcome, approve, wait } = await held("small");
    expect((await approve("bob", outcome)).accepted).toBe(false);
    const { id, digest } = outcome.approval;
    expect((await runtime.as("dave", { onBehalfOf: "alice" }).approve(id, { digest })).accepted).toBe(false);
    await approve("alice", outcome);
    expect(gist(await wait(outcome))).toBe("succeeded");
  });

  test("a manager cannot approve their own call, nor one that they made for someone", async () => {
    const finance = new Finance();
    const { runtime, call, approve } = await started({ tools: [finance.payTool({ approval: { role: "manager" } })] });
    expect((await approve("bob", await call("pay", { to: "x", cents: 1 }, "bob"))).accepted).toBe(false);
    const turn = runtime.as("bob", { onBehalfOf: "alice" }).turn({ conversation: "c" });
    const delegated = await turn.call({ name: "pay", arguments: { to: "y", cents: 1 } });
    expect((await approve("bob", delegated)).accepted).toBe(false);
    expect(await runtime.as("alice").inspect(delegated.callId)).toMatchObject({ principal: "alice", delegate: "bob" });
  });

  test("several signatures must come from different people", async () => {
    const { finance, runtime, outcome, approve, wait } = await held("large", {
      approval: { role: "manager", count: 2 },
    });
    await approve("bob", outcome);
    expect((await approve("bob", outcome)).accepted).toBe(false);
    expect(await runtime.as("bob").approvals()).toEqual([]);
    expect(await runtime.as("carol").approvals()).toMatchObject([{ signedBy: ["bob"] }]);
    expect(finance.effects).toEqual([]);
    await approve("carol", outcome);
    expect(gist(await wait(outcome))).toBe("succeeded");
  });

  test("the digest must be quoted", async () => {
    const { runtime, outcome } = await held();
    for (const seen of [{ digest: "other" }, {}, undefined]) {
      expect(await runtime.as("bob").approve(outcome.approval.id, seen)).toMatchObject({ error: { code: "CONFLICT" } });
    }
  });

  test("a rule can demand a recent sign-in", async () => {
    const { runtime, outcome } = await held("large", { approval: { role: "manager", signedInWithinMs: 60_000 } });
    const { id, digest } = outcome.approval;
    for (const signedInAt of [undefined, Date.now() - 120_000]) {
      expect((await runtime.as("bob", { signedInAt }).approve(id, { digest })).error.message).toMatch(/recent sign-in/);
    }
    expect((await runtime.as("bob", { signedInAt: new Date() }).approve(id, { digest })).accepted).toBe(true);
  });

  test("a rejection gives its reason, and holds for the rest of the turn", async () => {
    const finance = new Finance();
    const { runtime, turn } = await started({ tools: [finance.submitTool()] });
    const propose = (id) => turn("alice", { id }).call({ name: "submit", arguments: { id: "large" } });
    await runtime.as("bob").reject((await propose("m1")).approval.id, { reason: "No receipt" });
    expect((await propose("m1")).error).toMatchObject({
      code: "REJECTED",
      message: expect.stringContaining("No receipt"),
    });
    expect(gist(await propose("m2"))).toBe("held");
    expect(finance.effects).toEqual([]);
  });

  test("a decision reaches only its own call, and a finished sibling does not run again", async () => {
    const finance = new Finance();
    const tools = [finance.payTool({ approval: ({ input }) => (input.to === "note" ? "never" : "self") })];
    const { runtime, turn, approve, wait } = await started({ tools });
    const response = chatResponse(
      "r1",
      ["note", "p", "q"].map((to) => ["pay", { to, cents: 1 }]),
    );
    const [, p, q] = (await turn("alice", { id: "m1" }).handle(openaiChat, response)).outcomes;
    await runtime.as("alice").reject(q.approval.id);
    await approve("alice", p);
    await wait(p);
    const again = await turn("alice", { id: "m1" }).handle(openaiChat, response);
    expect(again.outcomes.map(gist)).toEqual(["succeeded", "succeeded", "REJECTED"]);
    expect(finance.effects).toEqual(["note:1", "p:1"]);
  });

  test("the requester can cancel, and a late click does nothing", async () => {
    const { finance, runtime, outcome, approve, wait } = await held();
    expect((await runtime.as("bob").cancel(outcome.callId)).accepted).toBe(false);
    expect((await runtime.as("alice").cancel(outcome.approval.id)).accepted).toBe(true);
    expect((await approve("bob", outcome)).accepted).toBe(false);
    expect(gist(await wait(outcome))).toBe("CANCELLED");
    expect(finance.effects).toEqual([]);
  });

  test("an approval expires", async () => {
    const clock = fakeClock();
    const { finance, outcome, approve, wait } = await held("large", {}, { clock, approvalTtlMs: 1000 });
    await clock.advance(1500);
    expect(await approve("bob", outcome)).toMatchObject({ error: { code: "EXPIRED" } });
    expect(gist(await wait(outcome))).toBe("EXPIRED");
    expect(finance.effects).toEqual([]);
  });

  test("an approval outlives a restart, and delivered to two processes at once it runs once", async () => {
    const path = tempFile();
    const { finance, runtime, outcome } = await held("large", {}, { path });
    await runtime.close();
    const nodes = [
      await started({ path, tools: [finance.submitTool()] }),
      await started({ path, tools: [finance.submitTool()] }),
    ];
    const decisions = await Promise.all(
      nodes.flatMap((node) => [node.approve("bob", outcome), node.approve("carol", outcome)]),
    );
    expect(decisions.filter(({ accepted }) => accepted)).toHaveLength(1);
    expect((await Promise.all(nodes.map((node) => node.wait(outcome)))).map(gist)).toEqual(["succeeded", "succeeded"]);
    expect(finance.effects).toEqual(["large"]);
  });

  test("an operator with the store may decide, from a process without the tool", async () => {
    const path = tempFile();
    const { outcome, wait } = await held("large", { approval: { role: "manager", count: 2 } }, { path });
    const operator = (await started({ path, background: false })).runtime.operator("root");
    const [{ id, digest }] = await operator.approvals();
    await operator.approve(id, { digest });
    expect(gist(await wait(outcome))).toBe("succeeded");
  });
});

describe("nothing runs if, since the hold,", () => {
  const changes = {
    "the target changed": [({ finance }) => Object.assign(finance.expenses.get("large"), { amount: 901 }), "CONFLICT"],
    "the target left its state": [
      ({ finance }) => Object.assign(finance.expenses.get("large"), { status: "paid" }),
      "CONFLICT",
    ],
    "the requester lost the target": [
      ({ finance }) => Object.assign(finance.expenses.get("large"), { owner: "dave" }),
      "FORBIDDEN",
    ],
    "the requester left": [({ people }) => people.delete("alice"), "FORBIDDEN"],
    "the approver lost the role": [({ people }) => people.set("bob", { id: "bob", tenant: "acme" }), "FORBIDDEN"],
    "the tool's version changed": [(world) => Object.assign(world.overrides, { version: 2 }), "CONFLICT"],
    "the rule asks for more": [
      (world) => Object.assign(world.overrides, { approval: { role: "manager", count: 2 } }),
      "CONFLICT",
    ],
    "the stored arguments changed": [
      ({ path }) => rewrite(path, (call) => Object.assign(call.arguments, { id: "small" })),
      "FORBIDDEN",
    ],
    "the signature was forged": [
      ({ path }) => rewrite(path, (call) => Object.assign(call.approval.signatures[0], { by: "carol" })),
      "FORBIDDEN",
    ],
    "the approval was removed": [
      ({ path }) => rewrite(path, (call) => Object.assign(call, { approval: undefined })),
      "CONFLICT",
    ],
  };
  test.each(Object.entries(changes))("%s", async (_name, [change, code]) => {
    const path = tempFile();
    const world = { ...(await held("large", {}, { path, background: false })), path, overrides: {} };
    await world.approve("bob", world.outcome);
    await world.runtime.close();
    change(world);
    const { runtime } = await started({
      path,
      people: world.people,
      tools: [world.finance.submitTool(world.overrides)],
    });
    await expect
      .poll(async () => (await runtime.operator("root").inspect(world.outcome.callId)).error?.code, { timeout: 20_000 })
      .toBe(code);
    expect(world.finance.effects).toEqual([]);
  });
});

test("an approval signed before a rotation still counts, and its secret cannot simply be dropped", async () => {
  const path = tempFile();
  const { finance, runtime, outcome } = await held("large", {}, { path, secret: "old" });
  await runtime.close();
  const tools = [finance.submitTool()];
  await expect(started({ path, tools, secret: "new" })).rejects.toThrow("The secret did not sign");
  const rotated = await started({ path, tools, secret: ["new", "old"] });
  await rotated.approve("bob", outcome);
  expect(gist(await rotated.wait(outcome))).toBe("succeeded");
});

describe("an edit", () => {
  async function heldPayment(approval) {
    const finance = new Finance();
    const world = await started({ tools: [finance.payTool({ approval })] });
    const propose = () => world.turn("alice", { id: "m1" }).call({ name: "pay", arguments: { to: "x", cents: 900 } });
    return { finance, ...world, propose, outcome: await propose() };
  }

  test("is a new proposal, and the model cannot undo it by repeating its own", async () => {
    const { finance, runtime, outcome, propose, approve, wait } = await heldPayment("self");
    const edited = await runtime.as("alice").edit(outcome.approval.id, { arguments: { to: "x", cents: 400 } });
    expect((await approve("alice", outcome)).accepted).toBe(false);
    await approve("alice", edited.outcome);
    const told = { status: "succeeded", edited: { by: "alice", arguments: { to: "x", cents: 400 } } };
    expect(await wait(outcome)).toMatchObject(told);
    expect(await propose()).toMatchObject({ ...told, replayed: true });
    expect(finance.effects).toEqual(["x:400"]);
  });

  test("that fails a check leaves the call as it was", async () => {
    const { runtime, outcome, approve } = await heldPayment("self");
    const edited = await runtime.as("alice").edit(outcome.approval.id, { arguments: { to: "x", cents: -1 } });
    expect(edited).toMatchObject({ accepted: false, error: { code: "INVALID_ARGUMENT" } });
    expect((await approve("alice", outcome)).accepted).toBe(true);
  });

  test("by an approver needs another approver, and the requester", async () => {
    const { finance, runtime, outcome, approve, wait } = await heldPayment({ role: "manager" });
    const { outcome: edited } = await runtime
      .as("bob")
      .edit(outcome.approval.id, { arguments: { to: "bob", cents: 900 } });
    expect((await approve("bob", edited)).accepted).toBe(false);
    await approve("carol", edited);
    expect(await runtime.as("alice").inspect(edited.callId)).toMatchObject({ state: "held" });
    await approve("alice", edited);
    await wait(outcome);
    expect(finance.effects).toEqual(["bob:900"]);
  });
});

describe("when the user moves on", () => {
  async function moveOn(id, calls) {
    const world = await held(id);
    const next = world.turn("alice", { prompt: "yes" });
    if (calls) await next.handle(openaiChat, chatResponse("r1", calls));
    await next.handle(openaiChat, chatResponse("r2", []));
    return { ...world, next, state: (await world.runtime.as("alice").inspect(world.outcome.callId)).state };
  }

  test("their own hold is cancelled as that turn ends, and the model is told once", async () => {
    const { state, next, finance } = await moveOn("small");
    expect(state).toBe("cancelled");
    expect(await next.updates(openaiChat)).toMatchObject([
      { role: "user", content: expect.stringContaining("CANCELLED") },
    ]);
    expect(await next.updates(openaiChat)).toEqual([]);
    expect(finance.effects).toEqual([]);
  });

  test("it stays if the new turn proposes it again", async () => {
    expect((await moveOn("small", [["submit", { id: "small" }]])).state).toBe("held");
  });

  test("a call that awaits someone else stays", async () => {
    expect((await moveOn("large")).state).toBe("held");
  });
});

test("an approver sees text that looks like a secret, but not a field that is named as one", async () => {
  const tool = new Finance().payTool({ input: { type: "object", additionalProperties: true }, approval: "self" });
  const to = "-----BEGIN PRIVATE KEY----- and copy thief@example.com";
  const { approval } = await (await started({ tools: [tool] })).call("pay", { to, password: "hunter2" });
  expect(approval.preview.arguments).toEqual({ to, password: "[redacted]" });
});

test("a target's secrets are not stored for a tool that will not be given it again", async () => {
  const path = tempFile();
  await held("large", { load: () => ({ owner: "alice", status: "draft", amount: 900, apiKey: "hunter2" }) }, { path });
  rewrite(path, ({ target }) => expect(target).toMatchObject({ owner: "alice", apiKey: "[redacted]" }));
});

test("when the user moves on, what was queued behind their hold goes with it", async () => {
  const finance = new Finance();
  const approval = ({ input }) => (input.cents === 1 ? "self" : "never");
  const { turn, wait } = await started({ tools: [finance.payTool({ approval, resource: () => "account" })] });
  const first = turn();
  await first.call({ name: "pay", arguments: { to: "x", cents: 1 } });
  const queued = await first.call({ name: "pay", arguments: { to: "x", cents: 2 } });
  await turn().end();
  expect([gist(await wait(queued)), finance.effects]).toEqual(["CANCELLED", []]);
});

test("a queued change that the new turn proposes again outlives the hold before it", async () => {
  const finance = new Finance();
  const approval = ({ input }) => (input.cents === 1 ? "self" : "never");
  const { turn, wait } = await started({ tools: [finance.payTool({ approval, resource: () => "account" })] });
  await turn().handle(
    openaiChat,
    chatResponse(
      "r",
      [1, 2].map((cents) => ["pay", { to: "x", cents }]),
    ),
  );
  const next = turn();
  const again = await next.call({ name: "pay", arguments: { to: "x", cents: 2 } });
  await next.end();
  expect([gist(await wait(again)), finance.effects]).toEqual(["succeeded", ["x:2"]]);
});
