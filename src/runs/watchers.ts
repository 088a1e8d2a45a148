import type { Kernel } from "../core/kernel.ts";
import type { Clock } from "../core/model/clock.ts";
import { refuse } from "../core/model/errors.ts";
import { noSuchRun } from "./access.ts";
import { type RunRecord, readRun } from "./record.ts";

/** What is not stored: a piece of the answer `response` while the model writes it, or a new try at that answer. */
export type LiveEvent = { response: string } & LivePiece;
type LivePiece = { type: "delta"; text: string } | { type: "retry"; attempt: number };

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

  /** Removes and gives what has come so far of one answer. What came before it is out of date. */
  takeLive(answer: string | undefined): LivePiece[] {
    const taken = this.live.splice(0, this.live.findLastIndex(({ response }) => response === answer) + 1);
    return taken.flatMap(({ response, ...piece }) => (response === answer ? [piece] : []));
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

interface Waiting {
  timeoutMs?: number;
  signal?: AbortSignal;
  read?: (runId: string) => Promise<RunRecord | undefined>;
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

  /** The run's record once `isReached`, or as it is when time is up, `signal` aborts or the runtime closes. */
  async until(
    kernel: Kernel,
    runId: string,
    isReached: (record: RunRecord) => boolean,
    { timeoutMs = Number.POSITIVE_INFINITY, signal, read = (id) => readRun(kernel, id) }: Waiting = {},
  ): Promise<RunRecord> {
    const deadline = kernel.clock.now() + timeoutMs;
    const watch = new Watch(false);
    const unwatch = this.add(runId, watch);
    try {
      for (;;) {
        watch.stale = false;
        const record = await read(runId);
        if (!record) throw refuse("FORBIDDEN", noSuchRun);
        const leftMs = deadline - kernel.clock.now();
        if (isReached(record) || leftMs <= 0 || signal?.aborted || kernel.closing.aborted) return record;
        await watch.next(kernel.clock, signal, leftMs);
      }
    } finally {
      unwatch();
    }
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
