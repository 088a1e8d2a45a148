import type { Clock } from "../core/model/clock.ts";
import type { Store } from "../core/model/store.ts";

const checkEveryMs = 10_000;
/** The node's clock has stepped, or its machine was suspended, if it moves this far from the steady timer. */
const stepMs = 1000;
const farOffMs = 30_000;

/**
 * The runtime's clock. Once `follow` has resolved on a store that has a clock, it gives that store's time, carried
 * forward by a steady timer. Every node then agrees on when a lease or an approval ends, whatever its own clock says.
 */
export class StoreClock implements Clock {
  readonly #node: Clock;
  readonly #store: Pick<Store, "now">;
  #report: (error: unknown) => void = () => {};
  /** What to add to the steady timer to get the store's time. */
  #offsetMs: number | undefined;
  /** The steady timer and the node's clock when the store was last asked. */
  #asked = { elapsedMs: 0, nodeTime: 0 };
  #isAsking = false;
  #isFarOff = false;

  constructor(node: Clock, store: Pick<Store, "now">) {
    this.#node = node;
    this.#store = store;
  }

  readonly now = (): number => {
    if (this.#offsetMs === undefined) return this.#node.now();
    const elapsedMs = this.#elapsedMs();
    const time = Math.floor(elapsedMs + this.#offsetMs);
    const sinceMs = elapsedMs - this.#asked.elapsedMs;
    const hasStepped = Math.abs(this.#node.now() - this.#asked.nodeTime - sinceMs) > stepMs;
    // The timer carries on while the store is down, and whatever needs the store reports that.
    if (!this.#isAsking && (sinceMs > checkEveryMs || hasStepped)) this.#ask().catch(() => {});
    return time;
  };

  readonly after: Clock["after"] = (delayMs, callback) => this.#node.after(delayMs, callback);

  /** Call it once the store is open. `report` is told whenever the node's own clock goes far off. */
  async follow(report: (error: unknown) => void): Promise<void> {
    this.#report = report;
    await this.#ask();
  }

  #elapsedMs(): number {
    return this.#node.elapsedMs?.() ?? performance.now();
  }

  async #ask(): Promise<void> {
    if (!this.#store.now) return;
    const asked = { elapsedMs: this.#elapsedMs(), nodeTime: this.#node.now() };
    this.#asked = asked;
    this.#isAsking = true;
    const storeTime = await this.#store.now().finally(() => {
      this.#isAsking = false;
    });
    // The store read its clock between the question and the answer. An offset that fits that is kept, so that a slow
    // answer never moves the time.
    const nodeOffsetMs = asked.nodeTime - asked.elapsedMs;
    const leastMs = storeTime - this.#elapsedMs();
    const mostMs = storeTime - asked.elapsedMs;
    this.#offsetMs = Math.min(Math.max(this.#offsetMs ?? nodeOffsetMs, leastMs), mostMs);
    this.#warnOf(nodeOffsetMs - this.#offsetMs);
  }

  #warnOf(aheadMs: number): void {
    const wasFarOff = this.#isFarOff;
    this.#isFarOff = Math.abs(aheadMs) > farOffMs;
    if (wasFarOff || !this.#isFarOff) return;
    const gap = `${Math.round(Math.abs(aheadMs) / 1000)} s ${aheadMs > 0 ? "ahead of" : "behind"}`;
    this.#report(
      new Error(
        `This node's clock is ${gap} the database's. Leases and expiry go by the database's clock. Correct whichever is wrong.`,
      ),
    );
  }
}
