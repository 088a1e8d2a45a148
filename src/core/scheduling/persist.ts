import type { Clock } from "../model/clock.ts";
import { sleep } from "../model/clock.ts";
import { StoreError } from "../model/errors.ts";
import type { Background } from "./background.ts";
import { backoffMs } from "./backoff.ts";

interface RetryServices {
  clock: Clock;
  random: () => number;
  closing: AbortSignal;
  background: Background;
  report: (error: unknown) => void;
}

/** Lets a failure of the store be handled as a value, and anything else go on up. */
export function asStoreError(error: unknown): StoreError {
  if (error instanceof StoreError) return error;
  throw error;
}

/** Repeats `write` in the background until the store takes it. A closing runtime gives it one last try. */
export function keepTrying(services: RetryServices, write: (failures: number) => Promise<unknown>): void {
  const { clock, random, closing, background, report } = services;
  const repeat = async (): Promise<void> => {
    for (let failures = 1; ; failures++) {
      await sleep(clock, backoffMs(failures, 50, 2000, random), closing);
      const isLast = closing.aborted;
      try {
        await write(failures);
        return;
      } catch (error) {
        if (isLast || !(error instanceof StoreError)) throw error;
      }
    }
  };
  background.track(repeat()).catch(report);
}
