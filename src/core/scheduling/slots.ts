import { type Refusal, refuse } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import { say } from "../model/text/phrase.ts";
import type { Release } from "./semaphore.ts";
import { type Claimant, Shares } from "./shares.ts";

export function cancelledByCaller(): Refusal {
  return refuse("CANCELLED", say("caller_stopped"));
}

/** One principal's waiting calls to one tool, oldest first. */
interface Lane {
  claimant: Claimant;
  toolLimit: number | undefined;
  waiting: Set<() => void>;
}

/** Caps the calls that this process works on at once, in all and for each tool. Those who wait take turns. */
export class Slots {
  readonly #limits: Limits;
  readonly #running: Shares;
  readonly #queued: Shares;
  /** The lane that was served longest ago comes first. */
  readonly #lanes = new Map<string, Lane>();

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#running = new Shares(limits.concurrency);
    this.#queued = new Shares(limits.queuedCalls);
  }

  /** `toolLimit` is the tool's own `concurrency`. Throws a refusal when the queue is full or the caller gives up. */
  async acquire(claimant: Claimant, toolLimit: number | undefined, signal?: AbortSignal): Promise<Release> {
    if (this.#hasRoom(claimant, toolLimit)) return this.#take(claimant);
    if (signal?.aborted) throw cancelledByCaller();
    if (!this.#queued.admits(claimant)) {
      const message = say("busy", { count: this.#queued.used });
      throw refuse("UNAVAILABLE", message);
    }
    const name = claimant.owner + claimant.tool;
    const lane = this.#lanes.get(name) ?? { claimant, toolLimit, waiting: new Set() };
    this.#lanes.set(name, lane);
    const leaveQueue = this.#queued.take(claimant);
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        leaveQueue();
        signal?.removeEventListener("abort", giveUp);
        if (lane.waiting.delete(admit) && lane.waiting.size === 0) this.#lanes.delete(name);
      };
      const admit = (): void => {
        leave();
        resolve(this.#take(claimant));
      };
      const giveUp = (): void => {
        leave();
        reject(cancelledByCaller());
      };
      lane.waiting.add(admit);
      signal?.addEventListener("abort", giveUp);
    });
  }

  #hasRoom(claimant: Claimant, toolLimit = this.#limits.concurrency): boolean {
    return this.#running.heldForTool(claimant.tool) < toolLimit && this.#running.admits(claimant);
  }

  #take(claimant: Claimant): Release {
    const giveBack = this.#running.take(claimant);
    return () => {
      giveBack();
      this.#admitWaiting();
    };
  }

  #admitWaiting(): void {
    // A lane that is served goes to the back, where this loop meets it again.
    for (const [name, lane] of this.#lanes) {
      if (this.#running.isFull) return;
      const [admit] = lane.waiting;
      if (!admit || !this.#hasRoom(lane.claimant, lane.toolLimit)) continue;
      admit();
      if (this.#lanes.delete(name)) this.#lanes.set(name, lane);
    }
  }
}
