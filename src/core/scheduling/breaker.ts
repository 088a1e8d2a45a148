import type { Clock } from "../model/clock.ts";
import type { Limits } from "../model/limits.ts";

/** For each tool in this process: after a run of faults, lets one attempt through in each pause until one works. */
export class Breakers {
  readonly #clock: Clock;
  readonly #limits: Limits;
  readonly #byTool = new Map<string, { faults: number; pausedUntil: number }>();

  constructor(clock: Clock, limits: Limits) {
    this.#clock = clock;
    this.#limits = limits;
  }

  /** How long the tool stays paused. With 0, the caller may make an attempt. */
  claim(tool: string): number {
    const breaker = this.#byTool.get(tool);
    if (!breaker || breaker.faults < this.#limits.breakerFaults) return 0;
    const now = this.#clock.now();
    if (breaker.pausedUntil > now) return breaker.pausedUntil - now;
    breaker.pausedUntil = now + this.#limits.breakerPauseMs;
    return 0;
  }

  record(tool: string, isFault: boolean): void {
    if (!isFault) {
      this.#byTool.delete(tool);
      return;
    }
    const faults = (this.#byTool.get(tool)?.faults ?? 0) + 1;
    this.#byTool.set(tool, { faults, pausedUntil: this.#clock.now() + this.#limits.breakerPauseMs });
  }
}
