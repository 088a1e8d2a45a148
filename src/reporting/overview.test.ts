import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool, refuse } from "../index.ts";
import { kernelOf } from "../runtime/internals.ts";
import { day, hour, minute, office } from "../runtime/rules.fixture.ts";
import { bucketsOf, periodsIn } from "./buckets.ts";
import { overviewOf } from "./overview.ts";

/** `bank` keeps its own account of each attempt: it takes `takesMs`, and then answers, refuses or loses the reply. */
async function counted() {
  const bank = { takesMs: 100, does: "answer", late: [] };
  const wire = defineTool({
    name: "wire",
    description: "Wire money.",
    effect: "write",
    input: z.object({ n: z.number() }),
    authorize: () => true,
    approval: "never",
    resource: ({ input }) => `wire:${input.n}`,
    async execute() {
      if (bank.does === "hang") return new Promise((reply) => bank.late.push(reply));
      await stage.clock.jump(bank.takesMs);
      if (bank.does === "lose") throw new Error("socket hang up");
      return bank.does === "refuse" ? refuse("CONFLICT", "The account is closed.") : {};
    },
  });
  const stage = await office({ pay: { approval: { role: "finance" } }, tools: [wire] });
  let sent = 0;
  return {
    ...stage,
    bank,
    propose: (name = "wire") =>
      stage
        .as("alice")
        .turn({ conversation: `w${++sent}` })
        .call({ name, arguments: { n: sent } }),
    overview: (lastMs, more) => {
      const before = stage.clock.now() + 1;
      return overviewOf(kernelOf(stage.runtime), { tenant: "acme", from: before - lastMs, before, ...more });
    },
  };
}

function countBy(items, keyOf) {
  const counts = {};
  for (const key of items.map(keyOf)) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}

test("only approvals count in the time to approve, and only refusals as refusals", async () => {
  const { pay, as, clock, overview, reaches } = await counted();
  const [approved, first, second, withdrawn] = [await pay(1), await pay(2), await pay(3), await pay(4), await pay(5)];
  await clock.jump(minute);
  await as("fay").approve(approved.approval.id, approved.approval);
  await reaches(approved, "succeeded");
  await clock.jump(29 * minute);
  for (const { approval } of [first, second]) await as("fay").reject(approval.id);
  await as("alice").cancel(withdrawn.callId);
  await clock.jump(day);
  await expect.poll(async () => (await overview(2 * day)).total.states.expired).toBe(1);
  const { total } = await overview(2 * day);
  expect([total.approvals, total.medianApprovalMs, total.refusals]).toEqual([5, minute, { REJECTED: 2 }]);
});

test("an operator's wait is no latency, and a late success is no refusal", async () => {
  const { bank, propose, ops, clock, overview, reaches } = await counted();
  bank.does = "lose";
  const resent = await propose();
  await clock.jump(hour);
  bank.does = "answer";
  await ops.resolve(resent.callId, { action: "resend" });
  await reaches(resent, "succeeded");
  expect((await overview(day)).total.p95LatencyMs).toBe(2 * bank.takesMs);

  bank.does = "hang";
  const proposing = propose();
  await expect.poll(() => bank.late.length).toBe(1);
  await clock.advance(5 * minute);
  const late = await proposing;
  await ops.resolve(late.callId, { action: "absent" });
  expect((await overview(day)).total.refusals).toEqual({ UNAVAILABLE: 1 });
  bank.late[0]({});
  await reaches(late, "succeeded");
  const { total } = await overview(day);
  expect([total.states, total.refusals]).toEqual([{ succeeded: 2 }, {}]);
});

test("each period, tool and local day agrees with a count of the calls themselves", async () => {
  const { bank, propose, ops, clock, overview } = await counted();
  bank.takesMs = 0;
  const end = clock.now() + 32 * day + 7 * hour + 35 * minute;
  const ages = [31 * day, 30 * day + hour, 29 * day, 7 * day + 3 * hour, 7 * day - hour, 3 * day + 14 * hour];
  ages.push(2 * day + 17 * hour + 20 * minute, day + 20 * minute, day - 10 * minute, 70 * minute, 50 * minute, 0);
  for (const [place, age] of ages.entries()) {
    await clock.jump(end - age - clock.now());
    bank.does = place % 3 ? "answer" : "refuse";
    await propose();
    if (place % 4 === 1) await propose("made_up");
  }
  for (const lastMs of [hour, day, 7 * day, 30 * day]) {
    const listed = await ops.calls({ from: new Date(end - lastMs) });
    const refused = listed.filter(({ error }) => error);
    expect(listed.filter(({ tool }) => tool === "wire")).toHaveLength(ages.filter((age) => age <= lastMs).length);
    for (const timeZone of ["UTC", "Asia/Shanghai", "Asia/Kathmandu", "America/New_York"]) {
      const { total, tools, other, buckets, bucketMs } = await overview(lastMs, { timeZone });
      expect(total.states).toEqual(countBy(listed, ({ state }) => state));
      expect(total.refusals).toEqual(countBy(refused, ({ error }) => error.code));
      expect([...tools, other].reduce((sum, { calls }) => sum + calls, 0)).toBe(listed.length);
      if (bucketMs < day) continue;
      const dayOf = (at) => new Date(at).toLocaleDateString("en-CA", { timeZone });
      const days = buckets.filter(({ calls }) => calls > 0).map(({ at, calls }) => [dayOf(at), calls]);
      expect(Object.fromEntries(days)).toEqual(countBy(listed, ({ createdAt }) => dayOf(createdAt)));
    }
  }
});

test.each(["America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"])(
  "a year in %s is cut at each of its midnights, into stored periods",
  (timeZone) => {
    const { format } = new Intl.DateTimeFormat("en-CA", { timeZone });
    const { spans } = bucketsOf({ from: Date.UTC(2026, 0, 1), before: Date.UTC(2027, 0, 1) }, timeZone);
    expect(new Set(spans.map(({ from }) => format(from))).size).toBe(spans.length);
    for (const span of spans) {
      expect(format(span.before - 1)).toBe(format(span.from));
      expect(periodsIn(span).reduce((sum, run) => sum + run.count * run.periodMs, 0)).toBe(span.before - span.from);
    }
  },
);
