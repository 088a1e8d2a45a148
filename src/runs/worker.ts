import type { Kernel } from "../core/kernel.ts";
import { StoreError } from "../core/model/errors.ts";
import { say } from "../core/model/text/phrase.ts";
import { describeCause } from "../core/results/redact.ts";
import { backoffMs } from "../core/scheduling/backoff.ts";
import type { RunKind, RunReason, RunStatus } from "./api.ts";
import { type Definitions, describeRunnable } from "./definitions.ts";
import { Interrupted, Lease, type LeaseSetting, leased, type Parking } from "./lease.ts";
import { type Known, pass } from "./pass.ts";
import { isoTime, type RunRecord } from "./record.ts";

/** With the waits between them, about an hour. */
const mostFaults = 20;
const longestFaultWaitMs = 300_000;

/** Told when this process begins to work on a run. What it returns is told when that work is over. */
export type PassObserver = (run: {
  runId: string;
  kind: RunKind;
  name: string;
  conversation: string;
  model?: { provider: string; name: string };
}) => (end: { status: RunStatus; reason?: RunReason }) => void;

/** The runs that this process is working on. A run that waits is not among them, and costs no memory. */
export class Worker {
  readonly observers = new Set<PassObserver>();
  readonly #setting: LeaseSetting;
  readonly #kernel: Kernel;
  readonly #definitions: Definitions;
  readonly #leases = new Map<string, Lease>();

  constructor(setting: LeaseSetting, definitions: Definitions) {
    this.#setting = setting;
    this.#kernel = setting.kernel;
    this.#definitions = definitions;
  }

  leaseOn(runId: string): Lease | undefined {
    return this.#leases.get(runId);
  }

  /** The record with a new lease on it, to be committed and then given to `work`. */
  leased(record: RunRecord): RunRecord {
    return leased(this.#setting, record);
  }

  /** Takes the run from whoever had it. Resolves with nothing if its record has changed since it was read. */
  async take(record: RunRecord): Promise<RunRecord | undefined> {
    const taken = this.leased(record);
    return (await this.#kernel.save([{ type: "record", record: taken }])) ? taken : undefined;
  }

  /** Resolves once the run is parked, finished or out of our hands. Rejects if the store fails. */
  work(record: RunRecord, known?: Known): Promise<Lease> {
    const lease = new Lease(this.#setting, record);
    this.#leases.get(lease.id)?.interrupt();
    this.#leases.set(lease.id, lease);
    if (this.#kernel.closing.aborted) lease.interrupt();
    return this.#kernel.track(this.#hold(lease, known));
  }

  /** Has each run stop at its next step, for another process to take up. */
  interruptAll(): void {
    for (const lease of this.#leases.values()) lease.interrupt();
  }

  async #hold(lease: Lease, known: Known | undefined): Promise<Lease> {
    const ends = [...this.observers].map((observe) => this.#safely(() => observe(this.#subjectOf(lease))));
    try {
      await this.#passUntilAtRest(lease, known).catch((error) => this.#putOff(lease, error));
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
    } finally {
      lease.drop();
      if (this.#leases.get(lease.id) === lease) this.#leases.delete(lease.id);
      const { state: status, body } = lease.record;
      const reason = status === "waiting" ? status : body.ending?.reason;
      for (const end of ends) this.#safely(() => end?.({ status, reason }));
    }
    return lease;
  }

  #subjectOf({ id: runId, body: { kind, name, conversation } }: Lease): Parameters<PassObserver>[0] {
    const definition = this.#definitions.get(name);
    return { runId, kind, name, conversation, model: definition && describeRunnable(definition).model };
  }

  #safely<Result>(observe: () => Result): Result | undefined {
    try {
      return observe();
    } catch (error) {
      this.#kernel.report(error);
      return undefined;
    }
  }

  async #passUntilAtRest(lease: Lease, known: Known | undefined): Promise<void> {
    for (let hint = known; ; hint = undefined) {
      lease.throwIfInterrupted();
      lease.woken = false;
      lease.seen = undefined;
      const verdict = await pass(lease, this.#definitions, hint);
      lease.onChange = undefined;
      if (lease.body.faults) lease.change({ faults: undefined });
      if ("status" in verdict) return lease.finish(verdict);
      if (await lease.park(verdict)) return;
    }
  }

  async #putOff(lease: Lease, error: unknown): Promise<void> {
    lease.seen = undefined;
    if (lease.isDropped) throw error;
    const interrupted =
      error instanceof Interrupted || (lease.halt === "interrupted" && !(error instanceof StoreError));
    const parking = interrupted ? { waitingFor: [], wakeAt: this.#kernel.clock.now() } : this.#afterFault(lease, error);
    await lease.park(parking, true);
  }

  /** The host's directory or the store failed, which may pass. */
  #afterFault(lease: Lease, cause: unknown): Parking {
    const kernel = this.#kernel;
    kernel.report(cause);
    const faults = (lease.body.faults ?? 0) + 1;
    lease.change({ faults });
    if (faults >= mostFaults && !lease.body.ending) {
      const error = {
        code: "INTERNAL",
        ...say("run_gave_up", { tries: mostFaults }),
        detail: describeCause(cause),
      } as const;
      lease.change({ ending: { status: "failed", reason: "error", error } });
    }
    const wakeAt = kernel.clock.now() + backoffMs(faults, 500, longestFaultWaitMs, () => kernel.random());
    return { waitingFor: [{ type: "time", until: isoTime(wakeAt) }], wakeAt };
  }
}
