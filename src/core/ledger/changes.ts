import { setImmediate } from "node:timers/promises";
import type { Clock } from "../model/clock.ts";
import type { Store } from "../model/store.ts";
import { longestPollMs, pollDelayMs, type Sighting, VersionPoll } from "./version-poll.ts";

/** Each waiter reads the store once it is roused, so rousing a crowd at once would hold the event loop. */
const rousedPerTurn = 8;

export interface WaitOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** What the watches of one process share. */
interface Hub {
  clock: Clock;
  closing: AbortSignal;
  poll: VersionPoll<Watch>;
  watchesById: Map<string, Set<Watch>>;
  /** Counts the watch as waiting, until the function that it returns is called. */
  enrol(watch: Watch, wakeAt: number): () => void;
}

/**
 * One waiter's interest in some calls or records. Close it when done. On each look, the waiter names all that its
 * answer depends on, with `saw` and `lookAt`. One that names no item looks again at every poll.
 */
export class Watch {
  readonly #hub: Hub;
  readonly #ids = new Set<string>();
  readonly #sightings = new Map<string, Sighting<Watch>>();
  #lookAt = Number.POSITIVE_INFINITY;
  #ownPolls = 0;
  #hasNews = false;
  #rouse: (() => void) | undefined;

  constructor(hub: Hub) {
    this.#hub = hub;
  }

  get isWaiting(): boolean {
    return this.#rouse !== undefined;
  }

  /** Hears at once of this process's changes. Call it before reading the item, or one in between waits for the poll. */
  add(id: string): void {
    const { watchesById } = this.#hub;
    this.#ids.add(id);
    watchesById.set(id, (watchesById.get(id) ?? new Set()).add(this));
  }

  /** Has the poll report when the item is no longer as it was read. A call's kind is "call". */
  saw(kind: string, id: string, item: { version: number } | undefined): void {
    const name = `${kind} ${id}`;
    const before = this.#sightings.get(name);
    const sighting = this.#hub.poll.join(this, kind, id, item?.version ?? 0);
    if (before && before !== sighting) this.#hub.poll.leave(this, before);
    this.#sightings.set(name, sighting);
  }

  /** Ends the next wait by `time`, or if that has passed, at the next poll. */
  lookAt(time: number | undefined): void {
    if (time !== undefined) this.#lookAt = Math.min(this.#lookAt, time);
  }

  notice(): void {
    this.#hasNews = true;
    this.interrupt();
  }

  /** Ends the present wait, with no news of the store. */
  interrupt(): void {
    this.#rouse?.();
  }

  /** Resolves true when it is worth looking again, and false if the wait was only interrupted or aborted. */
  async next(signal?: AbortSignal): Promise<boolean> {
    if (!this.#hasNews && !signal?.aborted && !this.#hub.closing.aborted) await this.#wait(signal);
    if (!this.#hasNews) return false;
    this.#hasNews = false;
    this.#lookAt = Number.POSITIVE_INFINITY;
    return true;
  }

  close(): void {
    const { watchesById, poll } = this.#hub;
    for (const id of this.#ids) {
      const watches = watchesById.get(id);
      if (watches?.delete(this) && watches.size === 0) watchesById.delete(id);
    }
    for (const sighting of this.#sightings.values()) poll.leave(this, sighting);
  }

  async #wait(signal: AbortSignal | undefined): Promise<void> {
    const { clock, poll, enrol } = this.#hub;
    for (const [name, sighting] of this.#sightings) {
      if (sighting.readers.has(this)) poll.schedule(sighting);
      // It was reported as outdated, and has not been read since.
      else this.#sightings.delete(name);
    }
    const leftMs = this.#lookAt - clock.now();
    const pollsItself = leftMs <= 0 || this.#sightings.size === 0;
    const pollMs = pollsItself ? pollDelayMs(this.#ownPolls++) : Number.POSITIVE_INFINITY;
    const delayMs = leftMs > 0 ? Math.min(leftMs, pollMs) : pollMs;
    const cancel = Number.isFinite(delayMs) ? clock.after(delayMs, () => this.notice()) : undefined;
    const withdraw = enrol(this, pollsItself ? Number.POSITIVE_INFINITY : this.#lookAt);
    const interrupt = (): void => this.interrupt();
    signal?.addEventListener("abort", interrupt);
    await new Promise<void>((resolve) => {
      this.#rouse = resolve;
    });
    this.#rouse = undefined;
    cancel?.();
    withdraw();
    signal?.removeEventListener("abort", interrupt);
  }
}

async function rouse(watches: readonly Watch[]): Promise<void> {
  for (const [place, watch] of watches.entries()) {
    if (place > 0 && place % rousedPerTurn === 0) await setImmediate();
    watch.notice();
  }
}

/** The one way to wait for a call or a record to change. */
export class Changes {
  readonly #hub: Hub;
  /** With the time that each waits for. */
  readonly #waiting = new Map<Watch, number>();
  #cancelClockCheck: (() => void) | undefined;

  constructor(store: Store, clock: Clock, closing: AbortSignal) {
    const poll = new VersionPoll<Watch>(store, clock, rouse);
    this.#hub = { clock, closing, poll, watchesById: new Map(), enrol: (watch, wakeAt) => this.#enrol(watch, wakeAt) };
    // One listener for all, since adding one to a signal takes longer the more it has.
    closing.addEventListener("abort", () => {
      for (const watch of this.#waiting.keys()) watch.interrupt();
    });
  }

  watch(): Watch {
    return new Watch(this.#hub);
  }

  notify(id: string): void {
    const watches = this.#hub.watchesById.get(id);
    if (watches) void rouse([...watches]);
  }

  /** What `look` finds once `isOver` accepts it, time is up, `signal` aborts or the runtime closes. */
  async until<Found>(
    look: (watch: Watch) => Promise<Found>,
    isOver: (found: Found) => boolean,
    { timeoutMs = Number.POSITIVE_INFINITY, signal }: WaitOptions = {},
  ): Promise<Found> {
    const { clock, closing } = this.#hub;
    const watch = this.watch();
    let isLate = timeoutMs <= 0;
    // A timer, not a deadline, so that a clock which steps does not stretch or cut the wait.
    const cancel =
      isLate || timeoutMs === Number.POSITIVE_INFINITY
        ? undefined
        : clock.after(timeoutMs, () => {
            isLate = true;
            watch.notice();
          });
    try {
      for (;;) {
        const found = await look(watch);
        if (isOver(found) || isLate || signal?.aborted || closing.aborted) return found;
        await watch.next(signal);
      }
    } finally {
      cancel?.();
      watch.close();
    }
  }

  #enrol(watch: Watch, wakeAt: number): () => void {
    this.#waiting.set(watch, wakeAt);
    if (Number.isFinite(wakeAt)) this.#checkClockLater();
    return () => {
      this.#waiting.delete(watch);
      if (this.#waiting.size > 0) return;
      this.#cancelClockCheck?.();
      this.#cancelClockCheck = undefined;
    };
  }

  /** A clock that steps forward brings a time nearer than the timer that was set for it. */
  #checkClockLater(): void {
    const { clock } = this.#hub;
    this.#cancelClockCheck ??= clock.after(longestPollMs, () => {
      this.#cancelClockCheck = undefined;
      const now = clock.now();
      for (const [watch, wakeAt] of this.#waiting) {
        if (wakeAt <= now) watch.notice();
        else if (Number.isFinite(wakeAt)) this.#checkClockLater();
      }
    });
  }
}
