import { expect, test } from "vitest";
import { buildWithout, guards } from "./guards.ts";
import { simulator } from "./world.ts";

const simulate = simulator(await buildWithout(undefined));
const slow = 600_000;

test("300 seeds keep the promise, under every kind of fault", { timeout: slow }, async () => {
  const kinds = new Set();
  for (let seed = 0; seed < 300; seed++) {
    const { violations, struck } = await simulate(seed);
    expect(violations, `npm run simulate -- --from ${seed} --seeds 1 --trace`).toEqual([]);
    for (const kind of Object.keys(struck)) kinds.add(kind);
  }
  expect([...kinds].sort().join(" ")).toBe("crash delay double fee loss outage refusal revocation stall tampering");
});

test("so does a crash on either side of every commit", { timeout: slow }, async () => {
  for (let seed = 0; seed < 6; seed++) {
    const { boundaries } = await simulate(seed, 0);
    for (let crashAt = 1; crashAt <= boundaries; crashAt++) {
      const { violations, struck } = await simulate(seed, crashAt);
      expect([struck.crash, violations], `seed ${seed}, boundary ${crashAt}`).toEqual([1, []]);
    }
  }
});

test("a seed runs the same way each time", async () => {
  const history = async (seed) =>
    (await simulate(seed)).calls.map(({ state, createdAt, settledAt }) => [state, createdAt, settledAt]);
  for (let seed = 0; seed < 10; seed++) expect(await history(seed)).toEqual(await history(seed));
});

test.each(Object.entries(guards))(
  "the checker fails without the guard that %s",
  { timeout: slow },
  async (guard, [, , , kind]) => {
    const flawed = simulator(await buildWithout(guard));
    let found = [];
    for (let seed = 0; seed < 3000 && found.length === 0; seed++) {
      found = (await flawed(seed)).violations.filter((violation) => violation.startsWith(kind));
    }
    expect(found).not.toEqual([]);
  },
);
