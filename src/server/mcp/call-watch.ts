import type { Kernel } from "../../core/kernel.ts";

/** Knows which MCP requests have had their change sent. */
export class CallWatch {
  readonly #sentByTurn = new Map<string, boolean>();

  constructor(kernel: Kernel) {
    kernel.afterCommit((call) => {
      if (call.state === "running" && this.#sentByTurn.has(call.turn)) this.#sentByTurn.set(call.turn, true);
    });
  }

  /**
   * Gives `work` a signal that follows the client's only until the turn's change is sent. A client that times out
   * cancels too, and stopping then would turn a result that its repeat could have into an unknown outcome.
   */
  async untilSent<Result>(
    turn: string,
    signal: AbortSignal,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const unsent = new AbortController();
    const stop = (): void => void (this.#sentByTurn.get(turn) || unsent.abort());
    this.#sentByTurn.set(turn, false);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    try {
      return await work(unsent.signal);
    } finally {
      signal.removeEventListener("abort", stop);
      this.#sentByTurn.delete(turn);
    }
  }
}
