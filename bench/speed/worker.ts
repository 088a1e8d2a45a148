// One contender in a process of its own, so that no framework's async hooks or garbage slow another.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { type MakeContender, tally } from "./contenders/task.ts";

export interface Round {
  atOnce: number;
  /** It ends after this long, or after this many operations. */
  durationMs?: number;
  operations?: number;
  /** Sampling wakes the process each millisecond, so it is done only on request. */
  samplesDelay?: boolean;
}

export interface Measured {
  perSecond: number;
  /** Share of one core. */
  cpu: number;
  /** After a full collection. */
  heapMb: number;
  rssMb: number;
  /** The 99th percentile of the time between samples of the event loop. */
  delayMs: number;
}

const [file, name = "", location = ""] = process.argv.slice(2);
const make: MakeContender = (await import(`./contenders/${file}.ts`))[name];
const contender = await make(location);
let serial = 0;

async function measure({
  atOnce,
  durationMs = Infinity,
  operations = Infinity,
  samplesDelay,
}: Round): Promise<Measured> {
  const [startedAt, cpuBefore, first, executedBefore] = [performance.now(), process.cpuUsage(), serial, tally.executed];
  const client = async (): Promise<void> => {
    while (performance.now() - startedAt < durationMs && serial - first < operations) {
      await contender.once(`${process.pid}-${++serial}`);
    }
  };
  const delays = monitorEventLoopDelay({ resolution: 1 });
  if (samplesDelay) delays.enable();
  if (atOnce === 0) await new Promise((resolve) => setTimeout(resolve, durationMs));
  await Promise.all(Array.from({ length: atOnce }, client));
  delays.disable();
  const elapsedMs = performance.now() - startedAt;
  const { user, system } = process.cpuUsage(cpuBefore);
  if (tally.executed - executedBefore !== serial - first)
    throw new Error("The tool did not run once for each operation.");
  globalThis.gc?.();
  const { heapUsed, rss } = process.memoryUsage();
  const perSecond = ((serial - first) / elapsedMs) * 1000;
  return {
    perSecond,
    cpu: (user + system) / 1000 / elapsedMs,
    heapMb: heapUsed / 2 ** 20,
    rssMb: rss / 2 ** 20,
    delayMs: delays.percentile(99) / 1e6,
  };
}

process.on("message", async (round: Round) => process.send?.(await measure(round)));
process.on("disconnect", async () => {
  await contender.close?.();
  process.exit();
});
process.send?.("ready");
