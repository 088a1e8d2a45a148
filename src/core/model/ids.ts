import { randomUUID } from "node:crypto";
import type { Clock } from "./clock.ts";

/**
 * Ids that sort by time, and within one process by creation even if the clock stands still or steps back.
 * `random` only breaks ties between processes, so that a seeded run sorts the same way each time.
 */
export function idSource(clock: Clock, random: () => number): (prefix: string) => string {
  const tieBreak = Math.floor(random() * 36 ** 3)
    .toString(36)
    .padStart(3, "0");
  let lastMs = 0;
  let count = 0;
  return (prefix) => {
    const nowMs = Math.floor(clock.now());
    if (nowMs > lastMs || count === 36 ** 3 - 1) {
      lastMs = Math.max(nowMs, lastMs + 1);
      count = 0;
    } else count += 1;
    const entropy = randomUUID();
    const order = lastMs.toString(36).padStart(9, "0") + count.toString(36).padStart(3, "0");
    return `${prefix}_${order}${tieBreak}${entropy.slice(0, 1)}${entropy.slice(24)}`;
  };
}

/** A call has at most one approval, so each id gives the other. */
export function approvalIdOf(callId: string): string {
  return callId.replace(/^call_/, "apr_");
}

/** The call that a call's or an approval's id names, or undefined for text that is neither. */
export function callIdOf(id: unknown): string | undefined {
  const match = typeof id === "string" ? /^(?:call|apr)_([a-z0-9]{1,64})$/.exec(id) : null;
  return match ? `call_${match[1]}` : undefined;
}
