import { setTimeout as delay } from "node:timers/promises";

const checkMs = 25;

/** Counts the requests that a shutdown should let finish. A streamed reply has begun long before it is complete. */
export class InProgress {
  #count = 0;

  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#count += 1;
    try {
      return await work();
    } finally {
      this.#count -= 1;
    }
  }

  async drained(timeoutMs: number): Promise<void> {
    const deadline = Date.now() + timeoutMs;
    while (this.#count > 0 && Date.now() < deadline) await delay(checkMs);
    // The last reply is written just after its work ends.
    await delay(checkMs);
  }
}
