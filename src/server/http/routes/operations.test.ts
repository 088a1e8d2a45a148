import { expect, test } from "vitest";
import { checkPin, isPinned } from "../../../sources/mcp/pins.ts";
import { eventually, serve } from "../server.fixture.ts";

test("the overview counts outcomes, refusals, replays, approvals and cost", async () => {
  const { as } = await serve();
  const alice = as("alice");
  await alice.ok("POST api/runs", { name: "assistant", prompt: "Pay 5" });
  const turn = { conversation: "c", turn: "t" };
  for (const amount of [6, 6, -1]) await alice.call("send_payment", { to: "x", amount }, turn);
  await alice.call("made_up", {});
  const held = await alice.call("send_payment", { to: "x", amount: 500 });
  await as("bob").approve(held);
  await alice.outcome(held);

  const { total, tools, buckets, bucketMs } = await as("olga").ok("GET api/overview");
  expect(total).toEqual({
    calls: 6,
    states: { succeeded: 3, repeated: 1, denied: 2 },
    refusals: { INVALID_ARGUMENT: 1, UNKNOWN_TOOL: 1 },
    approvals: 1,
    medianApprovalMs: expect.any(Number),
    p95LatencyMs: expect.any(Number),
    cost: 0.5,
  });
  expect(tools.map(({ tool, calls }) => [tool, calls])).toEqual([["send_payment", 5]]);
  expect([bucketMs, buckets.reduce((sum, { calls }) => sum + calls, 0)]).toEqual([3_600_000, 6]);
  expect((await as("olga").ok("GET api/overview?tool=get_balance")).total).toMatchObject({
    calls: 0,
    cost: null,
    p95LatencyMs: null,
  });
  expect((await as("olga").send("GET api/overview?from=1999-01-01")).status).toBe(400);
});

test("a changed definition is accepted only by the digest that was shown", async () => {
  const { as, store } = await serve();
  const offer = (digest) =>
    checkPin(store, { tool: "far", source: "s", digest, definition: { description: digest }, at: 1 });
  await offer("old");
  await offer("new");
  const [change] = (await as("root").ok("GET api/attention")).definitions;
  expect(change.diff).toContainEqual({ kind: "added", text: '  "description": "new"' });
  await offer("newer");
  expect((await as("root").send("POST api/definitions/accept", { tool: "far", digest: change.digest })).status).toBe(
    409,
  );
  await as("root").ok("POST api/definitions/accept", { tool: "far", digest: "newer" });
  expect(await isPinned(store, "far", "newer")).toBe(true);
});

test("the home tenant's operator sees the audit chain's status and verifies it", async () => {
  const { as } = await serve({ homeTenant: "acme" });
  await as("alice").call("send_payment", { to: "x", amount: 5 });
  await eventually(async () => {
    expect(await as("olga").ok("GET api/audit")).toMatchObject({ unsealed: 0, lastSealedAt: expect.any(String) });
  });
  const { events } = await as("olga").ok("GET api/audit");
  expect(events).toBeGreaterThan(0);
  expect(await as("olga").ok("POST api/audit/verify")).toMatchObject({ intact: true, events, problems: [] });
});

test("the catalogue shows a role's tools, and lint findings to operators alone", async () => {
  const { as } = await serve();
  const plain = await as("olga").ok("GET api/catalogue?role=");
  expect(plain).toMatchObject({ roles: ["manager", "operator"], hidden: ["close_books"] });
  const wire = plain.tools.find(({ name }) => name === "send_wire");
  expect(wire.rules).toMatchObject({ approval: "never", has: ["authorize"], idempotent: false });
  expect(wire.findings).toContainEqual(
    expect.objectContaining({ severity: "error", why: expect.any(String), fix: expect.any(String) }),
  );
  expect((await as("olga").ok("GET api/catalogue?role=manager")).hidden).toEqual([]);

  const hers = await as("alice").send("GET api/catalogue");
  expect(hers.text).not.toContain("close_books");
  expect(hers.body.tools.flatMap(({ findings }) => findings)).toEqual([]);
  expect((await as("alice").send("GET api/catalogue?role=manager")).status).toBe(403);
});

test("the catalogue names no tool that only another tenant is offered", async () => {
  const { as } = await serve({
    runtime: { expose: ({ principal, tool }) => tool !== "send_wire" || principal.tenant === "acme" },
  });
  expect((await as("mallory").send("GET api/catalogue")).text).not.toContain("send_wire");
});

test("metrics count calls, requests and the backlog, and hold nobody's text", async () => {
  const { as } = await serve();
  await as("alice").ok("POST api/runs", { name: "assistant", prompt: "Pay 5" });
  await as("alice").call("send_payment", { to: "x", amount: 500 });
  await as("alice").call("send_wire", { to: "x", amount: 5 });
  await as("alice").call("invented_name", {});
  await as("alice").send("GET api/invented_path");
  const { text, headers } = await as("prometheus").send("GET metrics");
  expect(headers.get("content-type")).toContain("text/plain; version=0.0.4");
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'countersign_calls_total{tool="send_payment",state="succeeded",code=""} 1',
      'countersign_calls_total{tool="(unknown)",state="denied",code="UNKNOWN_TOOL"} 1',
      'countersign_holds_total{tool="send_payment"} 1',
      'countersign_unknown_outcomes_total{tool="send_wire"} 1',
      'countersign_attempt_seconds_count{tool="send_payment",end="succeeded"} 1',
      'countersign_http_request_seconds_count{route="/api/calls",status="200"} 3',
      'countersign_model_tokens_total{direction="input"} 200',
      "countersign_model_cost_total 0.5",
      'countersign_waiting_calls{on="approver"} 1',
    ]),
  );
  expect(text).not.toMatch(/invented|alice|acme/);
});

test("a call whose stored row was edited fails verification, and says so itself", async () => {
  const { as, store } = await serve({ homeTenant: "acme" });
  const edits = {
    arguments: { arguments: { to: "x", amount: 1 } },
    result: { output: { reference: "forged" } },
    requester: { principal: "dave" },
    state: { state: "failed", error: { code: "CONFLICT", message: "Never ran." } },
  };
  const expected = [];
  for (const [field, edit] of Object.entries(edits)) {
    const { callId } = await as("alice").call("send_payment", { to: field, amount: 5 });
    expect((await as("olga").ok(`GET api/calls/${callId}`)).mismatch).toBeUndefined();
    await eventually(async () => {
      const [call] = await store.calls([callId]);
      expect(await store.commit([{ type: "call", call: { ...call, ...edit, version: call.version + 1 } }])).toBe(true);
    });
    expect((await as("olga").ok(`GET api/calls/${callId}`)).mismatch).toBe(field);
    expected.push(`${callId}: the stored call differs from its audit chain in its ${field}.`);
  }
  expect(await as("olga").ok("POST api/audit/verify")).toMatchObject({ intact: false, problems: expected });
});

test("a rule is tried on sample arguments, and nothing is stored or run", async () => {
  const { as, bank } = await serve();
  const attempt = (name, given) => as("alice").ok("POST api/catalogue/try", { name, arguments: given });
  expect((await attempt("send_payment", { to: "x", amount: 5 })).requirements).toEqual([]);
  expect((await attempt("send_payment", { to: "x", amount: 20_000 })).requirements).toEqual([
    { role: "manager", count: 2 },
  ]);
  expect((await attempt("send_payment", { to: "x", amount: -1 })).error.code).toBe("INVALID_ARGUMENT");
  expect((await attempt("close_books", {})).error.code).toBe("UNKNOWN_TOOL");
  expect([bank.transfers, (await as("alice").ok("GET api/calls")).items]).toEqual([[], []]);
});

test("a rejection names who gave it: on the call, in a search, and on the next proposal like it", async () => {
  const { as } = await serve();
  const payment = { to: "x", amount: 500 };
  const first = await as("alice").call("send_payment", payment, { conversation: "one" });
  await as("bob").ok(`POST api/approvals/${first.approval.id}/reject`, { reason: "No receipt" });
  const rejection = { type: "rejected", by: "bob", reason: "No receipt" };
  expect((await as("alice").ok(`GET api/calls/${first.callId}`)).acts).toMatchObject([rejection]);
  expect((await as("olga").ok("GET api/calls?q=Bob")).items).toMatchObject([{ id: first.callId }]);

  const { approval } = await as("alice").call("send_payment", payment, { conversation: "two" });
  const { rejectedBefore } = await as("carol").ok(`GET api/approvals/${approval.id}`);
  expect(rejectedBefore).toMatchObject({ callId: first.callId, act: rejection, by: { name: "Bob" } });
  const change = { arguments: { ...payment, amount: 400 }, digest: approval.digest };
  const { outcome } = await as("bob").ok(`POST api/approvals/${approval.id}/edit`, change);
  const { edited } = await as("carol").ok(`GET api/approvals/${outcome.approval.id}`);
  expect(edited).toMatchObject({ by: { name: "Bob" }, before: payment });
});
