import { expect, test } from "vitest";
import { buildWithout } from "./build.ts";
import { simulator } from "./simulator.ts";

const simulate = simulator(await buildWithout(undefined));

test.each([
  ["a run that moves to a node whose clock is behind lists its outcomes in order", 668],
  ["a run lists a call once, although its first commit was lost", 22_297],
  ["an operator's action waits for an accepted job on its resource", 35_708],
  ["B, A, B does not join the first B while another user's call holds up the queue", 41_973],
  ["an operator's undo of another call does not make a repeat a new wish", 64_049],
  ["an approved result is not given until its delivery is stored", 64_856],
  ["a late success is not replayed over a change that ran after it was written off", 92_941],
  ["a right that is lost while a call waits for its resource's lock counts", 94_558],
  ["a right that is lost while a call waits for an earlier one in its response counts", 95_222],
])("%s", async (_name, seed) => {
  expect((await simulate(seed)).violations).toEqual([]);
});

test("300 seeds keep the promise, under every kind of fault", async () => {
  const kinds = new Set();
  for (let seed = 0; seed < 300; seed++) {
    const { violations, world } = await simulate(seed);
    expect(violations, `npm run simulate -- --from ${seed} --seeds 1 --trace`).toEqual([]);
    for (const kind of Object.keys(world.faults.struck)) kinds.add(kind);
  }
  expect([...kinds].sort()).toEqual(
    [
      ...["cover", "grant", "long work", "pause", "revoked grant"],
      ...[
        "agent run",
        "answered error",
        "clock step",
        "crash",
        "delay",
        "deploy",
        "double",
        "embargo",
        "fee",
        "freeze",
      ],
      ...["loss", "lost right", "operator's mistake", "outage", "refusal", "restored backup"],
      ...["result read, not delivered", "rewording", "stall", "tampering", "workflow run"],
    ].sort(),
  );
}, 180_000);

test("a seed runs the same way each time", async () => {
  const history = async (seed) =>
    (await simulate(seed)).calls.map(({ state, createdAt, settledAt }) => [state, createdAt, settledAt]);
  for (let seed = 0; seed < 10; seed++) expect(await history(seed)).toEqual(await history(seed));
});
