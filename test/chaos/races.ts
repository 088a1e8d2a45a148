import { setTimeout } from "node:timers/promises";
import { Fleet, type Propose, type Request } from "./fleet.ts";
import { startTarget } from "./target.ts";

const nodes = 4;
const racers = 50;

/** By kind of race: the effects of each round, which should all be 1. */
export type RaceReport = Record<"oneTurn" | "oneKey" | "approvals", number[]>;

function proposal(input: { reference: string; keyed?: true; large?: true }, conversation = input.reference): Propose {
  const turn = { conversation, id: "t1" };
  return { type: "propose", principal: input.reference, turn, proposal: { name: "blind", arguments: input } };
}

/** Sends 50 identical proposals, or approvals, at once through four processes to a target that deduplicates nothing. */
export async function runRaces(store: string, rounds: number): Promise<RaceReport> {
  const target = await startTarget();
  const fleet = await Fleet.start(nodes, { store, target: target.url, leaseMs: 30_000 });

  async function race(reference: string, requestOf: (racer: number) => Request, again: Propose): Promise<string> {
    const up = await fleet.up(nodes);
    const asked = Array.from({ length: racers }, (_, racer) =>
      fleet.ask(up[racer % nodes] as (typeof up)[0], requestOf(racer)),
    );
    for (const result of await Promise.all(asked)) {
      if (!result || ("status" in result && result.status === "failed")) {
        throw new Error(`A racer for ${reference} got ${JSON.stringify(result)}. ${[...fleet.surprises]}`);
      }
    }
    while ((await fleet.insist(again)).status === "pending") await setTimeout(50);
    return reference;
  }

  const references: Record<keyof RaceReport, string[]> = { oneTurn: [], oneKey: [], approvals: [] };
  try {
    for (let round = 0; round < rounds; round++) {
      const plain = proposal({ reference: `turn${round}` });
      references.oneTurn.push(await race(`turn${round}`, () => plain, plain));

      const keyed = { reference: `key${round}`, keyed: true } as const;
      references.oneKey.push(await race(keyed.reference, (racer) => proposal(keyed, `c${racer}`), proposal(keyed)));

      const large = proposal({ reference: `held${round}`, large: true });
      const held = await fleet.insist(large);
      if (held.status !== "held") throw new Error(`A large payment was ${held.status}, not held.`);
      const { id, digest } = held.approval;
      const approval = (racer: number): Request => ({ type: "approve", principal: `manager${racer % 5}`, id, digest });
      references.approvals.push(await race(`held${round}`, approval, large));
    }
    // A second dispatch, if there were one, would have landed by now.
    await setTimeout(1000);
    const effectsOf = (list: string[]): number[] => list.map((reference) => target.effects.get(reference) ?? 0);
    return {
      oneTurn: effectsOf(references.oneTurn),
      oneKey: effectsOf(references.oneKey),
      approvals: effectsOf(references.approvals),
    };
  } finally {
    await fleet.stop();
    target.close();
  }
}
