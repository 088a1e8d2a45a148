import type { Clock } from "../core/clock.ts";

/** What is not stored: a piece of the answer `response` while the model writes it, or a new try at that answer. */
export type LiveEvent = { response: string } & ({ type: "delta"; text: string } | { type: "retry"; attempt: number });

const pollMs = 200;
/** A reader that has stopped reading loses deltas past this many. The stored text still reaches it. */
const liveEventLimit = 10_000;

/** One reader's view of one run. Polling finds what other processes do; notices only speed it up. */
export class Watch {
  live: LiveEvent[] = [];
  /** Whether the store may hold something new. */
  stale = true;
  readonly wantsDeltas: boolean;
  #rouse: (() => void) | undefined;

  constructor(wantsDeltas: boolean) {
    this.wantsDeltas = wantsDeltas;
  }

  notice(event?: LiveEvent): void {
    if (!event) this.stale = true;
    else if (this.wantsDeltas && this.live.length < liveEventLimit) this.live.push(event);
    this.#rouse?.();
  }

  async next(clock: Clock, signal: AbortSignal | undefined, withinMs = pollMs): Promise<void> {
    if (this.stale || this.live.length > 0 || signal?.aborted) return;
    const poll = (): void => this.notice();
    const cancel = clock.after(Math.min(pollMs, withinMs), poll);
    signal?.addEventListener("abort", poll);
    await new Promise<void>((resolve) => {
      this.#rouse = resolve;
    });
    cancel();
    signal?.removeEventListener("abort", poll);
  }
}

/** Who in this process is reading which run. */
export class Watchers {
  readonly #byRun = new Map<string, Set<Watch>>();

  /** Returns a function that removes it. */
  add(runId: string, watch: Watch): () => void {
    const watches = this.#byRun.get(runId) ?? new Set();
    this.#byRun.set(runId, watches.add(watch));
    return () => {
      if (watches.delete(watch) && watches.size === 0) this.#byRun.delete(runId);
    };
  }

  wantDeltas(runId: string): boolean {
    const watches = this.#byRun.get(runId);
    return watches !== undefined && [...watches].some((watch) => watch.wantsDeltas);
  }

  notify(runId: string, event?: LiveEvent): void {
    for (const watch of this.#byRun.get(runId) ?? []) watch.notice(event);
  }

  notifyAll(): void {
    for (const runId of this.#byRun.keys()) this.notify(runId);
  }
}
