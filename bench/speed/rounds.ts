import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { Measured, Round } from "./worker.ts";

export interface Worker {
  measure(round: Round): Promise<Measured>;
  stop(): Promise<void>;
}

export async function startWorker(
  file: string,
  name: string,
  location: string,
  flags: string[] = [],
  env = process.env,
): Promise<Worker> {
  const child = fork(new URL("worker.ts", import.meta.url), [file, name, location], {
    execArgv: [...process.execArgv, "--no-warnings", ...flags],
    env,
  });
  const exited = once(child, "exit");
  const reply = async (): Promise<Measured> => {
    const [message] = await Promise.race([once(child, "message"), exited.then(() => [])]);
    if (!message) throw new Error(`The worker for ${file} ended.`);
    return message;
  };
  await reply();
  return {
    measure(round) {
      child.send(round);
      return reply();
    },
    async stop() {
      child.disconnect();
      await exited;
    },
  };
}

export function median(values: readonly number[]): number {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)] ?? Number.NaN;
}

/** The median rate of each entrant. They take turns round by round, so that a noisy moment falls on them all. */
export async function interleaved(
  entrants: Record<string, readonly Worker[]>,
  atOnce: number,
  rounds: number,
): Promise<Record<string, number>> {
  const rates = Object.fromEntries(Object.keys(entrants).map((name) => [name, [] as number[]]));
  // The first round only warms up.
  for (let round = 0; round <= rounds; round++) {
    for (const [name, workers] of Object.entries(entrants)) {
      const measured = await Promise.all(workers.map((worker) => worker.measure({ atOnce, durationMs: 2000 })));
      if (round > 0) rates[name]?.push(measured.reduce((sum, { perSecond }) => sum + perSecond, 0));
      // What a runtime still has to seal must not fall into the next entrant's time.
      await setTimeout(name.startsWith("Countersign") ? 1200 : 100);
    }
  }
  return Object.fromEntries(Object.entries(rates).map(([name, values]) => [name, Math.round(median(values))]));
}

export async function stopAll(entrants: Record<string, readonly Worker[]>): Promise<void> {
  await Promise.all([...new Set(Object.values(entrants).flat())].map((worker) => worker.stop()));
}
