import type { Call } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import type { Limits } from "../model/limits.ts";

const mostBreakers = 10_000;

/**
 * For each principal and tool in this process: after a run of faults, lets one attempt through in each pause until one
 * works. One principal's faults say nothing of another's calls, which may go to other records or accounts.
 */
export class Breakers {
  readonly #clock: Clock;
  readonly #limits: Limits;
  /** The one that failed longest ago comes first. */
  readonly #byName = new Map<string, { faults: number; pausedUntil: number }>();

  constructor(clock: Clock, limits: Limits) {
    this.#clock = clock;
    this.#limits = limits;
  }

  /** How long the tool stays paused. With 0, the caller may make an attempt. */
  claim({ owner, tool }: Pick<Call, "owner" | "tool">): number {
    const breaker = this.#byName.get(owner + tool);
    if (!breaker || breaker.faults < this.#limits.breakerFaults) return 0;
    const now = this.#clock.now();
    if (breaker.pausedUntil > now) return breaker.pausedUntil - now;
    breaker.pausedUntil = now + this.#limits.breakerPauseMs;
    return 0;
  }

  record({ owner, tool }: Pick<Call, "owner" | "tool">, isFault: boolean): void {
    const name = owner + tool;
    const faults = (this.#byName.get(name)?.faults ?? 0) + 1;
    this.#byName.delete(name);
    if (!isFault) return;
    this.#byName.set(name, { faults, pausedUntil: this.#clock.now() + this.#limits.breakerPauseMs });
    if (this.#byName.size > mostBreakers) this.#byName.delete(this.#byName.keys().next().value as string);
  }
}
