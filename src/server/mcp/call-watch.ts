import type { Kernel } from "../../core/kernel.ts";
import type { Outcome } from "../../core/model/outcome.ts";

/** Another process may move the call, and tells nobody. */
const pollMs = 200;

/** Follows the calls that MCP requests wait for. */
export class CallWatch {
  readonly #kernel: Kernel;
  readonly #sentByTurn = new Map<string, boolean>();
  readonly #waiters = new Set<{ callId: string; wake(): void }>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
    kernel.afterCommit((call) => {
      if (call.state === "running" && this.#sentByTurn.has(call.turn)) this.#sentByTurn.set(call.turn, true);
      for (const { callId, wake } of this.#waiters) if (callId === call.id) wake();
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

  /** The call's outcome once `isOver` says so, or when the client leaves or the runtime closes. */
  async until(callId: string, signal: AbortSignal, isOver: (outcome: Outcome) => boolean): Promise<Outcome> {
    const waiter = { callId, wake: (): void => {} };
    let timer: NodeJS.Timeout | undefined;
    this.#waiters.add(waiter);
    try {
      for (;;) {
        const woken = new Promise<void>((resolve) => {
          waiter.wake = resolve;
          timer = setTimeout(resolve, pollMs);
        });
        const outcome = await this.#kernel.outcome(callId);
        if (!outcome) throw new Error(`The call ${callId} is no longer stored.`);
        if (isOver(outcome) || signal.aborted || this.#kernel.closing.aborted) return outcome;
        await woken;
        clearTimeout(timer);
      }
    } finally {
      clearTimeout(timer);
      this.#waiters.delete(waiter);
    }
  }
}
