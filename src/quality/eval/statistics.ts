import type { Interval, Tally } from "./result.ts";

const z95 = 1.959964;

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Wilson's score interval, which stays honest at 0%, at 100% and on few samples. */
export function wilson({ hits, of }: Tally): Interval {
  const centre = (hits + z95 ** 2 / 2) / (of + z95 ** 2);
  const spread = (z95 * Math.sqrt((hits * (of - hits)) / of + z95 ** 2 / 4)) / (of + z95 ** 2);
  return [hits === 0 ? 0 : centre - spread, hits === of ? 1 : centre + spread];
}

/** Newcombe's interval for `after` less `before`, made from their Wilson intervals. */
export function newcombe(before: Tally, after: Tally): Interval {
  const [old, now] = [before.hits / before.of, after.hits / after.of];
  const [[oldLow, oldHigh], [nowLow, nowHigh]] = [wilson(before), wilson(after)];
  return [now - old - Math.hypot(now - nowLow, oldHigh - old), now - old + Math.hypot(nowHigh - now, old - oldLow)];
}

/** The chance that k trials, drawn from those that were run, all pass: C(hits, k) / C(of, k). */
export function allPass({ hits, of }: Tally, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(hits - drawn, 0) / (of - drawn);
  return chance;
}

/** By nearest rank, so it is a value that was seen. */
export function percentile(values: readonly number[], share: number): number | undefined {
  return values.toSorted((left, right) => left - right)[Math.ceil(share * values.length) - 1];
}
