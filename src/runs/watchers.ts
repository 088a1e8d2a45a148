import type { Kernel, Watch } from "../core/kernel.ts";
import type { Clock } from "../core/model/clock.ts";
import { refuse } from "../core/model/errors.ts";
import { noSuchRun } from "./access.ts";
import { type RunRecord, readRun } from "./record.ts";

/** What is not stored: a piece of the answer `response` while the model writes it, or a new try at that answer. */
export type LiveEvent = { response: string } & LivePiece;
type LivePiece = { type: "delta"; text: string } | { type: "retry"; attempt: number };

/** A reader that has stopped reading loses deltas past this many. The stored text still reaches it. */
const liveEventLimit = 10_000;
/** A reader's rights are checked again before a delta that follows a pause of this length. */
const pauseMs = 200;
/** A quiet stream ends within this time of its reader losing the right to it. */
const recheckMs = 15_000;

/** One reader's view of one run: whether the store has news, and the deltas that it has not taken. */
export class RunReader {
  live: LiveEvent[] = [];
  /** Whether the store may hold something new. */
  stale = true;
  readonly changes: Watch;
  readonly #clock: Clock;
  readonly #onClose: () => void;

  constructor({ changes, clock }: Kernel, onClose: () => void) {
    this.changes = changes.watch();
    this.#clock = clock;
    this.#onClose = onClose;
  }

  notice(event?: LiveEvent): void {
    if (!event) this.stale = true;
    else if (this.live.length < liveEventLimit) this.live.push(event);
    this.changes.interrupt();
  }

  /** Removes and gives what has come so far of one answer. What came before it is out of date. */
  takeLive(answer: string | undefined): LivePiece[] {
    const taken = this.live.splice(0, this.live.findLastIndex(({ response }) => response === answer) + 1);
    return taken.flatMap(({ response, ...piece }) => (response === answer ? [piece] : []));
  }

  async next(signal: AbortSignal | undefined): Promise<void> {
    if (this.stale || this.live.length > 0) return;
    const since = this.#clock.now();
    this.changes.lookAt(since + recheckMs);
    // A delta alone is no reason to read the store.
    if ((await this.changes.next(signal)) || this.#clock.now() - since >= pauseMs) this.stale = true;
  }

  close(): void {
    this.changes.close();
    this.#onClose();
  }
}

interface Waiting {
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Tells `watch` all that it reads. */
  read?: (runId: string, watch: Watch) => Promise<RunRecord | undefined>;
}

/** Who in this process is reading which run. */
export class Watchers {
  readonly #kernel: Kernel;
  readonly #readers = new Map<string, Set<RunReader>>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  reader(runId: string): RunReader {
    const readers = this.#readers.get(runId) ?? new Set();
    const reader = new RunReader(this.#kernel, () => {
      if (readers.delete(reader) && readers.size === 0) this.#readers.delete(runId);
    });
    this.#readers.set(runId, readers.add(reader));
    return reader;
  }

  /** The run's record once `isReached`, or as it is when time is up, `signal` aborts or the runtime closes. */
  until(
    runId: string,
    isReached: (record: RunRecord) => boolean,
    { read = (id, watch) => readRun(this.#kernel, id, watch), ...wait }: Waiting = {},
  ): Promise<RunRecord> {
    const look = async (watch: Watch): Promise<RunRecord> => {
      watch.add(runId);
      const record = await read(runId, watch);
      if (!record) throw refuse("FORBIDDEN", noSuchRun);
      return record;
    };
    return this.#kernel.changes.until(look, isReached, wait);
  }

  wantDeltas(runId: string): boolean {
    return this.#readers.has(runId);
  }

  notify(runId: string, event?: LiveEvent): void {
    if (!event) this.#kernel.changes.notify(runId);
    for (const reader of this.#readers.get(runId) ?? []) reader.notice(event);
  }
}
