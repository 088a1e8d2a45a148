import { setImmediate } from "node:timers/promises";

/** Virtual time and seeded chance. Everything in one simulation happens through one of these. */
export class Timeline {
  now = Date.UTC(2026, 0, 15, 9);
  #state;
  #moments = 0;
  /** Latest first. */
  #timers = [];

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1) >>> 0 || 1;
  }

  random = () => {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (Math.imul(this.#state, 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };

  /** A number that grows with each use, to order events within one millisecond. */
  moment() {
    return ++this.#moments;
  }

  chance(probability) {
    return this.random() < probability;
  }

  between(least, most) {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  pick(options) {
    return options[this.between(0, options.length - 1)];
  }

  after(delayMs, callback) {
    const timer = { at: this.now + Math.max(1, Math.ceil(delayMs)), callback };
    this.#timers.splice(this.#timers.findLastIndex((other) => other.at > timer.at) + 1, 0, timer);
    return () => {
      timer.callback = undefined;
    };
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Lets time pass as if every machine were asleep, which spares the simulation minutes of empty polls. */
  skip(durationMs) {
    this.now += durationMs;
    for (const timer of this.#timers) timer.at = Math.max(timer.at, this.now);
  }

  /** Fires timers in order, letting all that each one starts come to rest. */
  async run(durationMs) {
    const end = this.now + durationMs;
    await setImmediate();
    while (this.#timers.at(-1)?.at <= end) {
      const { at, callback } = this.#timers.pop();
      if (!callback) continue;
      this.now = at;
      callback();
      await setImmediate();
    }
    this.now = end;
  }
}
