import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { StoreClock } from "./store-clock.ts";

const start = 1_800_000_000_000;

async function following(skewMs) {
  const world = { passedMs: 0, skewMs, suspendedMs: 0, answerMs: 0, isDown: false, reports: [] };
  const node = {
    now: () => start + world.passedMs + world.skewMs,
    elapsedMs: () => world.passedMs - world.suspendedMs,
    after: () => () => {},
  };
  async function now() {
    if (world.isDown) throw new Error("down");
    const time = start + world.passedMs;
    world.passedMs += world.answerMs;
    return time;
  }
  const clock = new StoreClock(node, { now });
  await clock.follow((error) => world.reports.push(error.message));
  /** How far the clock is off, before and after it has had time to ask the store. */
  async function errors() {
    const expected = start + world.passedMs;
    const before = clock.now() - expected;
    await setImmediate();
    return [before, clock.now() - start - world.passedMs];
  }
  return { world, errors };
}

test("a node that is two minutes ahead keeps the store's time, and says so once", async () => {
  const { world, errors } = await following(120_000);
  world.passedMs += 60_000;
  expect(await errors()).toEqual([0, 0]);
  expect(world.reports).toEqual([expect.stringContaining("120 s ahead of the database's")]);
});

test("a step of the node's clock, a slow answer and an outage all leave the time as it is", async () => {
  const { world, errors } = await following(0);
  for (const change of [
    { skewMs: 25 * 3_600_000 },
    { skewMs: 0, answerMs: 4000 },
    { passedMs: 99_000, isDown: true },
  ]) {
    Object.assign(world, change);
    expect(await errors()).toEqual([0, 0]);
  }
  expect(world.reports).toHaveLength(1);
});

test("it catches up after the machine was suspended", async () => {
  const { world, errors } = await following(0);
  Object.assign(world, { passedMs: 3_600_000, suspendedMs: 3_600_000 });
  expect((await errors())[1]).toBe(0);
  expect(world.reports).toEqual([]);
});

test("with a store that has no clock, it is the node's", async () => {
  const clock = new StoreClock({ now: () => 7, after: () => () => {} }, {});
  await clock.follow(() => {});
  expect(clock.now()).toBe(7);
});
