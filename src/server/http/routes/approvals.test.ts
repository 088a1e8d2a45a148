import { expect, test } from "vitest";
import { serve } from "../server.fixture.ts";

const pay = (client, amount, more) => client.call("send_payment", { to: "landlord", amount }, more);

test("an approver reads who asks, what they said and who must sign, and two signatures run it once", async () => {
  const { as, bank } = await serve();
  const held = await pay(as("alice"), 20_000, { conversation: "c", turn: "t", prompt: "Pay the\u202e rent" });
  const [detail] = (await as("bob").ok("GET api/approvals")).items;
  expect(detail).toMatchObject({
    id: held.approval.id,
    names: { alice: "Alice" },
    preview: { arguments: { amount: 20_000 } },
    about: { effect: "write", canUndo: true },
    awaiting: [{ role: "manager", count: 2 }],
    can: { decide: true, cancel: false },
  });
  expect(detail.said).toMatch(/^Pay the.*202E.* rent$/i);

  await as("bob").approve(held);
  expect(await as("bob").ok(`GET api/approvals/${detail.id}`)).toMatchObject({
    names: { bob: "Bob" },
    awaiting: [{ role: "manager", count: 1 }],
    can: { decide: false },
  });
  expect(bank.transfers).toEqual([]);
  await as("carol").approve(held);
  expect((await as("alice").outcome(held)).status).toBe("succeeded");
  expect(bank.transfers).toHaveLength(1);
});

test("a link to an approval that someone else has decided shows what became of it", async () => {
  const { as } = await serve();
  const held = await pay(as("alice"), 500);
  await as("bob").ok(`POST api/approvals/${held.approval.id}/reject`, { reason: "Too much." });
  const detail = await as("carol").ok(`GET api/approvals/${held.approval.id}`);
  expect(detail).toMatchObject({ call: { state: "denied" }, awaiting: [], can: { decide: false } });
  expect((await as("alice").outcome(held)).error).toMatchObject({
    code: "REJECTED",
    message: expect.stringContaining("Too much."),
  });
});

test("a stale page can't approve", async () => {
  const { as, bank } = await serve();
  const held = await pay(as("alice"), 900);
  const { id, digest } = held.approval;
  expect((await as("bob").send(`POST api/approvals/${id}/approve`, { digest: "0".repeat(64) })).status).toBe(409);
  expect((await as("bob").send(`POST api/approvals/${id}/approve`, {})).status).toBe(400);

  const { outcome } = await as("bob").ok(`POST api/approvals/${id}/edit`, {
    digest,
    arguments: { to: "landlord", amount: 400 },
  });
  expect((await as("carol").send(`POST api/approvals/${id}/approve`, { digest })).status).toBe(409);
  await as("carol").approve(outcome);
  expect((await as("alice").ok("GET api/approvals")).items).toMatchObject([
    { awaiting: [{ count: 1 }], can: { decide: true } },
  ]);
  expect((await as("carol").ok(`GET api/approvals/${outcome.approval.id}`)).can.decide).toBe(false);
  await as("alice").approve(outcome);
  await as("alice").outcome(held);
  expect(bank.transfers).toEqual([{ to: "landlord", amount: 400 }]);
});

test("a requester sees and can withdraw their own, but can't sign for a manager", async () => {
  const { as } = await serve();
  const held = await pay(as("bob"), 500);
  const { id, digest } = held.approval;
  expect((await as("bob").ok("GET api/approvals")).items).toEqual([]);
  expect((await as("bob").ok("GET api/approvals?view=requested")).items).toMatchObject([
    { id, can: { decide: false, cancel: true } },
  ]);
  expect((await as("bob").send(`POST api/approvals/${id}/approve`, { digest })).status).toBe(403);
  await as("bob's agent").ok(`POST api/calls/${held.callId}/cancel`);
  expect((await as("bob").outcome(held)).error.code).toBe("CANCELLED");
});

test.each([
  ["bob", "decide"],
  ["alice", "requested"],
])("%s pages through the %s view", async (who, view) => {
  const { as } = await serve();
  const held = [];
  for (const amount of [101, 102, 103]) held.push((await pay(as("alice"), amount)).approval.id);
  const first = await as(who).ok(`GET api/approvals?view=${view}&limit=2`);
  const second = await as(who).ok(`GET api/approvals?view=${view}&limit=2&cursor=${first.nextCursor}`);
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(held);
  expect(second.nextCursor).toBeUndefined();
});

test("an API key is no recent sign-in", async () => {
  const { as } = await serve();
  const { id, digest } = (await as("bob").call("close_books", {})).approval;
  expect((await as("bob").send(`POST api/approvals/${id}/approve`, { digest })).status).toBe(403);
});
