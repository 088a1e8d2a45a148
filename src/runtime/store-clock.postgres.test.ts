import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { startPostgres } from "../../test/support/postgres.ts";
import { systemClock } from "../core/model/clock.ts";
import { createRuntime, defineTool } from "../index.ts";
import { postgres } from "../stores/postgres/index.ts";

const database = await startPostgres();
afterAll(() => database.stop());

const patience = { timeout: 30_000 };

test.each([
  ["is two minutes ahead", 120_000, 120_000],
  ["leaps 25 hours ahead", 0, 25 * 3_600_000],
])("a node whose clock %s resends and expires nothing, and says so", async (_, firstMs, laterMs) => {
  const url = await database.createDatabase();
  const sent = [];
  let release = () => {};
  const pay = defineTool({
    name: "pay",
    description: "Pay.",
    effect: "write",
    idempotent: true,
    input: { type: "object", properties: { cents: { type: "number" } } },
    authorize: () => true,
    approval: ({ input }) => (input.cents > 100 ? "self" : "never"),
    async execute({ input }) {
      sent.push(input.cents);
      if (input.cents === 5) await new Promise((resolve) => (release = resolve));
      return "paid";
    },
  });
  const errors = [];
  async function node(store, clock) {
    const secret = "a secret for this test, long enough to sign with";
    const runtime = createRuntime({ tools: [pay], store, clock, secret, principal: (id) => ({ id }) });
    runtime.on("error", (error) => errors.push(error.message));
    await runtime.start();
    onTestFinished(() => runtime.close({ timeoutMs: 100 }));
    return runtime.as("alice");
  }
  const healthy = await node(postgres(url));
  const propose = (cents) =>
    healthy.turn({ conversation: `${cents}`, prompt: "Pay." }).call({ name: "pay", arguments: { cents } });
  const { approval, callId } = await propose(900);
  const running = propose(5);
  await vi.waitUntil(() => sent.length > 0, patience);

  let aheadMs = firstMs;
  const store = postgres(url);
  const reads = vi.spyOn(store, "due");
  const skewed = await node(store, { ...systemClock, now: () => Date.now() + aheadMs });
  aheadMs = laterMs;
  reads.mockClear();
  await vi.waitUntil(() => reads.mock.calls.filter(([query]) => !query.kind).length >= 5, patience);
  expect(sent).toEqual([5]);

  release();
  expect(await running).toMatchObject({ status: "succeeded" });
  expect(await skewed.approve(approval.id, approval)).toMatchObject({ accepted: true });
  expect(await healthy.wait(callId)).toMatchObject({ status: "succeeded" });
  expect(sent).toEqual([5, 900]);
  expect(errors).toEqual([expect.stringContaining(`${laterMs / 1000} s ahead of the database's`)]);
});
