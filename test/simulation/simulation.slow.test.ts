import { expect, test } from "vitest";
import { buildWithout } from "./build.ts";
import { guards } from "./guards.ts";
import { simulator } from "./simulator.ts";

const simulate = simulator(await buildWithout(undefined));
const mostSeeds = 5000;

test("a crash on either side of every commit keeps the promise", async () => {
  for (let seed = 0; seed < 10; seed++) {
    const { boundaries } = (await simulate(seed, { crashAt: 0 })).world.faults;
    for (let crashAt = 1; crashAt <= boundaries; crashAt++) {
      expect((await simulate(seed, { crashAt })).violations, `seed ${seed}, boundary ${crashAt}`).toEqual([]);
    }
  }
});

test.each(Object.entries(guards))("the checker fails without the guard that %s", async (guard, { finds, focus }) => {
  const flawed = simulator(await buildWithout(guard));
  const showsIt = async (seed) => (await flawed(seed, { focus })).violations.some((each) => each.startsWith(finds));
  let seed = 0;
  while (seed < mostSeeds && !(await showsIt(seed))) seed += 1;
  expect(seed).toBeLessThan(mostSeeds);
  expect((await simulate(seed, { focus })).violations, "the same seed, with the guard").toEqual([]);
});
