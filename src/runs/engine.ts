/** Where a run stands after a turn of work. With neither field, it waits to be woken. */
export interface Progress {
  finished?: true;
  /** Advance it again after this long, if nothing wakes it sooner. */
  sleepMs?: number;
}

/** What a runtime gives its engine. */
export interface EngineHost {
  /** Works on a run until it waits or finishes. It takes the run from any earlier worker, and may be repeated. */
  advance(runId: string, signal: AbortSignal): Promise<Progress>;
  report(error: unknown): void;
}

/**
 * Decides when, and in which process, each run advances. It sees only ids: all else stays in the store.
 * Without one, the embedded engine does this with leases and due times.
 */
export interface Engine {
  /** @internal With `background: false` this process starts and wakes runs, and works on none. */
  start(host: EngineHost, options: { background: boolean }): Promise<void>;
  /** @internal Durably arranges for `advance` to be called after now. It may be repeated. */
  wake(runId: string): Promise<void>;
  close(): Promise<void>;
}
