import { type Clock, sleep, systemClock } from "../model/clock.ts";

/** Retention takes about a fifth of the time. */
const restPerWork = 4;
/** A page that waited long for the store is no reason to stay away for longer than this. */
const longestRestMs = 500;
/** Half the time between two passes. One that lasts longer may be falling behind, and no longer rests. */
const restingForMs = 30 * 60_000;

/**
 * Gives the function with which one pass of retention rests, in proportion to its work since the last rest. It shares
 * out real time, so it does not use the runtime's clock, which a test may have stopped.
 */
export function rests(signal?: AbortSignal, clock: Clock = systemClock): () => Promise<void> {
  const startedAt = clock.now();
  let workingSince = startedAt;
  return async () => {
    const now = clock.now();
    if (now - startedAt >= restingForMs) return;
    await sleep(clock, Math.min(restPerWork * (now - workingSince), longestRestMs), signal);
    workingSince = clock.now();
  };
}
