import { setTimeout } from "node:timers/promises";
import { Fleet, type Propose, pick } from "./fleet.ts";
import { startTarget } from "./target.ts";

const nodes = 3;
const racers = 50;
const leaseMs = 1500;
const settlingMs = 45_000;
const [cents, limit] = [99, 500];
/** How many of a round's payments fit. */
export const fitting = Math.floor(limit / cents);

/** Each is its own person's, to a target from which it recovers by itself, out of one purse. */
function proposal(purse: string, racer: number): Propose {
  const reference = `${purse}/${racer}`;
  return {
    type: "propose",
    principal: reference,
    turn: { conversation: reference, id: "t1" },
    proposal: { name: pick(["deduplicates", "answers"]), arguments: { reference, purse, cents } },
  };
}

/** Sends 50 payments at once through three processes, and kills two of those meanwhile. Gives each round's effects. */
export async function runBudgetRaces(store: string, rounds: number): Promise<number[]> {
  const target = await startTarget();
  const fleet = await Fleet.start(nodes, { store, target: target.url, leaseMs, limit });
  const purses = Array.from({ length: rounds }, (_, round) => `purse${round}`);
  const paidFrom = (purse: string): number =>
    [...target.effects].reduce((sum, [reference, count]) => sum + (reference.startsWith(`${purse}/`) ? count : 0), 0);
  try {
    for (const purse of purses) {
      const up = await fleet.up(nodes);
      const charged = target.nextRequest();
      const answers = Array.from({ length: racers }, (_, racer) => fleet.insist(proposal(purse, racer)));
      // From the first request on, some calls are charged and not yet sent, and others are about to be charged.
      await Promise.race([charged, Promise.all(answers)]);
      for (const node of up.slice(0, 2)) {
        await setTimeout(Math.random() * 40);
        await fleet.kill(node);
      }
      await Promise.all(answers);
    }
    for (const deadline = Date.now() + settlingMs; Date.now() < deadline; await setTimeout(250)) {
      if (purses.every((purse) => paidFrom(purse) >= fitting)) break;
    }
    // A payment past the limit, if a killed process had recorded one, would have been recovered by now.
    await fleet.up(nodes);
    await setTimeout(2 * leaseMs);
    return purses.map(paidFrom);
  } finally {
    await fleet.stop();
    target.close();
  }
}
