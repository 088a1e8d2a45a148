import { type Refusal, refuse } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import { say } from "../model/text/phrase.ts";
import { FairQueue } from "./fair-queue.ts";
import type { Release } from "./semaphore.ts";
import { type Claimant, Shares } from "./shares.ts";

export function cancelledByCaller(): Refusal {
  return refuse("CANCELLED", say("caller_stopped"));
}

/** Caps the calls that this process works on at once, in all and for each tool. Those who wait take turns. */
export class Slots {
  readonly #running: Shares;
  readonly #queued: Shares;
  readonly #waiting = new FairQueue<() => void>();
  /** Each tool's own `concurrency`, as its latest call gave it. */
  readonly #toolLimits = new Map<string | undefined, number>();

  constructor(limits: Limits) {
    this.#running = new Shares(limits.concurrency);
    this.#queued = new Shares(limits.queuedCalls);
  }

  /** `toolLimit` is the tool's own `concurrency`. Throws a refusal when the queue is full or the caller gives up. */
  async acquire(claimant: Claimant, toolLimit: number | undefined, signal?: AbortSignal): Promise<Release> {
    this.#setToolLimit(claimant.tool, toolLimit);
    if (this.#hasRoom(claimant)) return this.#take(claimant);
    if (signal?.aborted) throw cancelledByCaller();
    if (!this.#queued.admits(claimant)) {
      const message = say("busy", { count: this.#queued.used });
      throw refuse("UNAVAILABLE", message);
    }
    const leaveQueue = this.#queued.take(claimant);
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        leaveQueue();
        signal?.removeEventListener("abort", giveUp);
      };
      const admit = (): void => {
        leave();
        resolve(this.#take(claimant));
      };
      const giveUp = (): void => {
        leave();
        this.#waiting.delete(claimant, admit);
        reject(cancelledByCaller());
      };
      this.#waiting.add(claimant, admit);
      signal?.addEventListener("abort", giveUp);
    });
  }

  #setToolLimit(tool: string | undefined, limit: number | undefined): void {
    if (this.#toolLimits.get(tool) === limit) return;
    if (limit === undefined) this.#toolLimits.delete(tool);
    else this.#toolLimits.set(tool, limit);
    this.#admitWaiting();
  }

  #hasRoom(claimant: Claimant): boolean {
    const limit = this.#toolLimits.get(claimant.tool);
    return (limit === undefined || this.#running.heldForTool(claimant.tool) < limit) && this.#running.admits(claimant);
  }

  #take(claimant: Claimant): Release {
    const giveBack = this.#running.take(claimant);
    return () => {
      giveBack();
      this.#admitWaiting();
    };
  }

  #admitWaiting(): void {
    for (;;) {
      const admit = this.#waiting.take((claimant) => this.#hasRoom(claimant));
      if (!admit) return;
      admit();
    }
  }
}
