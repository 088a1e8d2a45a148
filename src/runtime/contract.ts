import type { Completer } from "../core/actions/complete.ts";
import type { Completion } from "../core/model/accepted.ts";
import type { ActorOptions, Approval, CallActor, Decider, Decision, RuntimeEvents } from "../core/model/api.ts";
import type { DisplayNames } from "../core/model/text/reader.ts";
import type { RunActor } from "../runs/index.ts";

/** The runtime as one signed-in principal may use it. */
export interface Actor extends CallActor, RunActor {}

export interface Runtime {
  /**
   * Migrates the store and starts background work: approved calls, recovery, expiry, runs and audit sealing.
   * With `background: false` this process only serves what is asked of it.
   */
  start(options?: { background?: boolean }): Promise<void>;
  /** Takes no more work, waits for what is running (default 30 s), then aborts the rest and closes the store. */
  close(options?: { timeoutMs?: number }): Promise<void>;
  as(principalId: string, options?: ActorOptions): Actor;
  /** Someone with access to the store and its secret. They may decide anything, and are audited by this name. */
  operator(name: string): Decider;
  /**
   * Ends the call whose `execute` returned `accepted` with this reference. Any process may do it, and do it again.
   * If that call is not recorded yet, `callIds` is empty and the completion waits a day for it.
   */
  complete(
    tool: string,
    reference: string | number | bigint,
    completion: Completion,
    options?: Completer,
  ): Promise<Decision<{ callIds: string[] }>>;
  /** What the people, roles and tools in an approval are called, as `names` for `renderApproval`. */
  displayNames(approval: Approval): Promise<DisplayNames>;
  /** Returns a function that removes the listener. */
  on<Name extends keyof RuntimeEvents>(name: Name, listener: (event: RuntimeEvents[Name]) => unknown): () => void;
}
