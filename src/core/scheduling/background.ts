import type { Clock } from "../model/clock.ts";

export const pollMs = 200;

/** Finds due items and starts work on them. */
type Sweep = () => Promise<void>;

/** Polls for due work, and knows what this process is working on. Pokes only speed the polling up. */
export class Background {
  readonly #clock: Clock;
  readonly #report: (error: unknown) => void;
  readonly #sweeps: Sweep[] = [];
  readonly #reserved = new Set<string>();
  readonly #tracked = new Set<Promise<unknown>>();
  #enabled = false;
  #sweeping = false;
  #nextAt = Number.POSITIVE_INFINITY;
  #cancelTimer: (() => void) | undefined;
  #failing = false;

  constructor(clock: Clock, report: (error: unknown) => void) {
    this.#clock = clock;
    this.#report = report;
  }

  get enabled(): boolean {
    return this.#enabled;
  }

  add(sweep: Sweep): void {
    this.#sweeps.push(sweep);
  }

  every(periodMs: number, work: () => Promise<void>): void {
    const name = `every:${this.#sweeps.length}`;
    let dueAt = 0;
    this.add(async () => {
      if (this.#clock.now() < dueAt) return;
      dueAt = this.#clock.now() + periodMs;
      if (!this.#enabled || !this.reserve(name)) return;
      this.track(work())
        .catch(this.#report)
        .finally(() => this.unreserve(name));
    });
  }

  async start(): Promise<void> {
    this.#enabled = true;
    await this.track(this.#sweep());
  }

  stop(): void {
    this.#enabled = false;
    this.#cancelTimer?.();
  }

  /** Has the next sweep start by `time`. */
  wakeAt(time: number): void {
    if (!this.#enabled || time >= this.#nextAt) return;
    this.#nextAt = time;
    if (!this.#sweeping) this.#arm();
  }

  /** Keeps sweeps away from an item while the caller works on it. False if it is reserved already. */
  reserve(name: string): boolean {
    if (this.#reserved.has(name)) return false;
    this.#reserved.add(name);
    return true;
  }

  isReserved(name: string): boolean {
    return this.#reserved.has(name);
  }

  unreserve(name: string): void {
    this.#reserved.delete(name);
  }

  track<Result>(work: Promise<Result>): Promise<Result> {
    const forget = (): boolean => this.#tracked.delete(done);
    const done: Promise<unknown> = work.then(forget, forget);
    this.#tracked.add(done);
    return work;
  }

  async drained(): Promise<void> {
    while (this.#tracked.size > 0) await Promise.all(this.#tracked);
  }

  #arm(): void {
    this.#cancelTimer?.();
    const delayMs = this.#nextAt - this.#clock.now();
    // Work that is due now doesn't wait for a timer, which a fake clock might never fire.
    if (delayMs <= 0) this.track(this.#sweep());
    else this.#cancelTimer = this.#clock.after(delayMs, () => this.track(this.#sweep()));
  }

  async #sweep(): Promise<void> {
    this.#sweeping = true;
    await undefined;
    this.#nextAt = Number.POSITIVE_INFINITY;
    const results = await Promise.allSettled(this.#enabled ? this.#sweeps.map((sweep) => sweep()) : []);
    const failure = results.find((result) => result.status === "rejected");
    // An outage is reported when it begins, not five times a second.
    if (failure && !this.#failing) this.#report(failure.reason);
    this.#failing = failure !== undefined;
    this.#sweeping = false;
    this.#nextAt = Math.min(this.#nextAt, this.#clock.now() + pollMs);
    if (this.#enabled) this.#arm();
  }
}
