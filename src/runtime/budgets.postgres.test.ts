import { afterAll, expect, test } from "vitest";
import { startPostgres } from "../../test/support/postgres.ts";
import { systemClock } from "../core/model/clock.ts";
import { postgres } from "../stores/postgres/index.ts";
import { Finance, gist } from "./harness.fixture.ts";
import { day, office } from "./rules.fixture.ts";

const database = await startPostgres();
afterAll(() => database.stop());

async function threeNodes(options) {
  const location = await database.createDatabase();
  const shared = { ...options, finance: new Finance(), clock: systemClock, secret: "a secret for these tests" };
  const node = () => office({ ...shared, store: postgres(location) });
  const nodes = [await node(), await node(), await node()];
  const fifty = () =>
    Promise.all(Array.from({ length: 50 }, (_, index) => nodes[index % 3].pay(99, { to: `p${index}` })));
  return { ...nodes[0], fifty };
}

test("50 calls at once from three nodes stay within a budget", async () => {
  const budgets = [{ name: "b", amounts: { pay: ({ input }) => input.cents }, limit: 1000, window: { ms: day } }];
  const { fifty, effects, ops } = await threeNodes({ budgets });
  expect((await fifty()).filter((outcome) => gist(outcome) === "RATE_LIMITED")).toHaveLength(40);
  expect([effects.length, (await ops.budgets())[0].uses[0].used]).toEqual([10, "990"]);
});

test("and use a grant no more often than it allows", async () => {
  const { fifty, effects, pay, as, wait, inbox } = await threeNodes({ pay: { approval: "self", remember: true } });
  const held = await pay(1);
  await as("alice").approve(held.approval.id, { digest: held.approval.digest, remember: { times: 7 } });
  await wait(held);
  await fifty();
  expect([effects.length, (await inbox("alice")).length]).toEqual([8, 43]);
});
