import type { Clock } from "../model/clock.ts";

const firstPollMs = 10;
const longestPollMs = 200;

export interface WaitOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** One waiter's interest in some calls or records. Close it when done. */
export class Watch {
  readonly #clock: Clock;
  readonly #closing: AbortSignal;
  readonly #watchesById: Map<string, Set<Watch>>;
  readonly #ids = new Set<string>();
  #pollMs = firstPollMs;
  #hasNews = false;
  #rouse: (() => void) | undefined;

  constructor(clock: Clock, closing: AbortSignal, watchesById: Map<string, Set<Watch>>) {
    this.#clock = clock;
    this.#closing = closing;
    this.#watchesById = watchesById;
  }

  /** Call it before reading the item, or a change between the read and the wait is found only by the next poll. */
  add(id: string): void {
    this.#ids.add(id);
    this.#watchesById.set(id, (this.#watchesById.get(id) ?? new Set()).add(this));
  }

  notice(): void {
    this.#hasNews = true;
    this.#rouse?.();
  }

  /** Resolves when it is worth looking again: after a change in this process, or at the next poll for other processes. */
  async next(signal?: AbortSignal, withinMs = Number.POSITIVE_INFINITY): Promise<void> {
    const signals = signal ? [signal, this.#closing] : [this.#closing];
    if (!this.#hasNews && !signals.some(({ aborted }) => aborted)) {
      const rouse = (): void => this.#rouse?.();
      const cancel = this.#clock.after(Math.min(this.#pollMs, withinMs), rouse);
      this.#pollMs = Math.min(2 * this.#pollMs, longestPollMs);
      for (const each of signals) each.addEventListener("abort", rouse);
      await new Promise<void>((resolve) => {
        this.#rouse = resolve;
      });
      cancel();
      for (const each of signals) each.removeEventListener("abort", rouse);
    }
    this.#hasNews = false;
  }

  close(): void {
    for (const id of this.#ids) {
      const watches = this.#watchesById.get(id);
      if (watches?.delete(this) && watches.size === 0) this.#watchesById.delete(id);
    }
  }
}

/** The one way to wait for a call or a record to change. */
export class Changes {
  readonly #clock: Clock;
  readonly #closing: AbortSignal;
  readonly #watchesById = new Map<string, Set<Watch>>();

  constructor(clock: Clock, closing: AbortSignal) {
    this.#clock = clock;
    this.#closing = closing;
  }

  watch(): Watch {
    return new Watch(this.#clock, this.#closing, this.#watchesById);
  }

  notify(id: string): void {
    for (const watch of this.#watchesById.get(id) ?? []) watch.notice();
  }

  /** What `look` finds once `isOver` accepts it, time is up, `signal` aborts or the runtime closes. */
  async until<Found>(
    look: (watch: Watch) => Promise<Found>,
    isOver: (found: Found) => boolean,
    { timeoutMs = Number.POSITIVE_INFINITY, signal }: WaitOptions = {},
  ): Promise<Found> {
    const watch = this.watch();
    let isLate = timeoutMs <= 0;
    // A timer, not a deadline, so that a clock which steps does not stretch or cut the wait.
    const cancel =
      isLate || timeoutMs === Number.POSITIVE_INFINITY
        ? undefined
        : this.#clock.after(timeoutMs, () => {
            isLate = true;
            watch.notice();
          });
    try {
      for (;;) {
        const found = await look(watch);
        if (isOver(found) || isLate || signal?.aborted || this.#closing.aborted) return found;
        await watch.next(signal);
      }
    } finally {
      cancel?.();
      watch.close();
    }
  }
}
