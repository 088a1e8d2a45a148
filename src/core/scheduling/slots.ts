import { type Refusal, refuse } from "../model/errors.ts";
import type { Limits } from "../model/limits.ts";
import type { Tool } from "../model/tool.ts";
import { type Release, Semaphore, Semaphores } from "./semaphore.ts";

export function cancelledByCaller(): Refusal {
  return refuse("CANCELLED", "The caller stopped the request.");
}

/** Caps the calls that this process works on at once, in all and for each tool. */
export class Slots {
  readonly #limits: Limits;
  readonly #all: Semaphore;
  readonly #byTool = new Semaphores();

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#all = new Semaphore(limits.concurrency);
  }

  /** Throws a refusal when the queue is full or the caller gives up. */
  async acquire(
    { definition: tool }: { definition: Pick<Tool, "name" | "concurrency"> },
    signal?: AbortSignal,
  ): Promise<Release> {
    const { queuedCalls } = this.#limits;
    if (this.#all.queued + this.#byTool.queued(tool.name) >= queuedCalls) {
      throw refuse(
        "UNAVAILABLE",
        `The runtime is busy: ${queuedCalls} calls are already waiting (limits.queuedCalls).`,
      );
    }
    // The tool's place comes first, so that a slow tool's queue holds none of the shared places.
    const { concurrency } = tool;
    const releaseTool = concurrency ? await this.#byTool.acquire(tool.name, concurrency, signal) : () => {};
    const releaseShared = releaseTool && (await this.#all.acquire(signal));
    if (!releaseTool || !releaseShared) {
      releaseTool?.();
      throw cancelledByCaller();
    }
    return () => {
      releaseShared();
      releaseTool();
    };
  }
}
