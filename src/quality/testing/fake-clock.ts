import { setImmediate as nextTick } from "node:timers/promises";
import type { Clock } from "../../core/model/clock.ts";
import { offThreadWork } from "../../core/model/off-thread.ts";

/** Time that moves only when told to. Give it to `createRuntime` as `clock`. */
export interface FakeClock extends Clock {
  /** Lets time pass: timers fire in order, each at its own time, and the event loop turns after each. */
  advance(durationMs: number): Promise<void>;
  /** Leaps ahead, as after a sleep: each overdue timer fires once. Use it for hours and days, to skip the polls. */
  jump(durationMs: number): Promise<void>;
}

interface Timer {
  at: number;
  callback: () => void;
}

/** A turn of the event loop, in which a commit that was sent to SQLite's thread also ends. */
async function turn(): Promise<void> {
  await nextTick();
  await offThreadWork();
}

export function fakeClock(start: Date | number = Date.UTC(2030, 0, 1)): FakeClock {
  let now = Number(start);
  const timers = new Set<Timer>();

  function earliest(by: number): Timer | undefined {
    let first: Timer | undefined;
    for (const timer of timers) if (timer.at <= by && (!first || timer.at < first.at)) first = timer;
    return first;
  }

  async function move(durationMs: number, leap: boolean): Promise<void> {
    if (!Number.isFinite(durationMs) || durationMs < 0) {
      throw new RangeError(`A clock moves forward by a finite number of milliseconds, not by ${durationMs}.`);
    }
    await turn();
    const end = now + durationMs;
    if (leap) now = end;
    for (let timer = earliest(end); timer; timer = earliest(end)) {
      timers.delete(timer);
      now = Math.max(now, timer.at);
      timer.callback();
      await turn();
    }
    now = Math.max(now, end);
  }

  return {
    now: () => now,
    after(delayMs: number, callback: () => void): () => void {
      // As with setTimeout, the least delay is 1 ms, so a timer that sets itself again cannot stop time.
      const timer = { at: now + Math.max(delayMs, 1), callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    advance: (durationMs) => move(durationMs, false),
    jump: (durationMs) => move(durationMs, true),
  };
}
