/** `burst` messages may go at once, and after that one in each `everyMs`. */
export interface Pace {
  burst: number;
  everyMs: number;
}

/** At most 15 messages in any minute. DingTalk and WeCom block a robot that passes 20. */
export const paceForPeople: Pace = { burst: 5, everyMs: 6000 };
export const paceForPrograms: Pace = { burst: 10, everyMs: 100 };

// A receiver's whole history is one stored time, `spentUntil`: when it will have its full burst again.

export function turnsLeft({ burst, everyMs }: Pace, spentUntil: number, now: number): number {
  return Math.max(0, burst - Math.ceil(Math.max(0, spentUntil - now) / everyMs));
}

export function afterTurns({ everyMs }: Pace, spentUntil: number, now: number, turns: number): number {
  return Math.max(spentUntil, now) + turns * everyMs;
}

export function nextTurnAt({ burst, everyMs }: Pace, spentUntil: number): number {
  return spentUntil - (burst - 1) * everyMs;
}
