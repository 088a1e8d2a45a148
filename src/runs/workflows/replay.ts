import { setImmediate as codeIsIdle } from "node:timers/promises";
import type { Outcome } from "../../core/model/outcome.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Lease, Parking, Verdict } from "../lease.ts";
import type { LogBodies, LogEntry, StepResult } from "../log.ts";
import { type Ending, stopped } from "../record.ts";
import { StepError, type WorkflowLimits } from "./definition.ts";
import type { FreshResult, Originals } from "./originals.ts";
import { logBegun, logDone, logParked } from "./step-log.ts";

export type StepWait = Parking & { outcome?: Outcome };

/** A step as the code asks for it. */
export type StepPlan = LogBodies["step"] & {
  /** Does the step, or says what it waits for. It is called again after each wake-up, in any process. */
  attempt(startedAt: number, signal: AbortSignal): Promise<FreshResult | StepWait>;
  /** Makes of the stored output what the code is given. */
  restore?(output: unknown): unknown;
};

interface Asked {
  plan: StepPlan;
  settle(result: StepResult): void;
  working?: boolean;
  stale?: boolean;
  wait?: StepWait;
}

/**
 * One pass over a workflow's code, from the top. Stored results are given back one at a time, in their first order, and
 * only then do the remaining steps begin. A step that must wait is simply never answered: the code is left where it
 * stands, so no `catch` or `finally` of its own sees the wait.
 */
export class Replay {
  readonly #lease: Lease;
  readonly #limits: WorkflowLimits;
  readonly #originals: Originals;
  readonly #begun = new Map<string, LogBodies["step"] & { at: number }>();
  /** Results that the code has not been given yet. */
  readonly #results: LogBodies["done"][] = [];
  readonly #names = new Set<string>();
  readonly #open = new Map<string, Asked>();
  readonly #working = new Set<Promise<void>>();
  readonly #stopping = new AbortController();
  #ending: Ending | undefined;
  #fault: { cause: unknown } | undefined;
  #rouse: (() => void) | undefined;

  constructor(lease: Lease, log: readonly LogEntry[], limits: WorkflowLimits, originals: Originals) {
    this.#lease = lease;
    this.#limits = limits;
    this.#originals = originals;
    for (const entry of log) {
      if (entry.kind === "step") this.#begun.set(entry.body.name, { ...entry.body, at: entry.at });
      else if (entry.kind === "done") this.#results.push(entry.body);
    }
  }

  /** Whether every step that began has its result. */
  get isTidy(): boolean {
    return this.#open.size === 0 && this.#unasked(() => true) === undefined;
  }

  /** The step's result, whenever it is the code's turn to have it. */
  ask(plan: StepPlan): Promise<unknown> {
    const { name, restore = (output: unknown): unknown => output } = plan;
    const result = new Promise((resolve, reject) => {
      const misuse = this.#misuse(plan);
      if (misuse) return this.end(misuse);
      this.#names.add(name);
      const settle = ({ output, error }: StepResult): void =>
        error
          ? reject(new StepError(name, error.code, error.message, error.phrase))
          : resolve(restore(structuredClone(output)));
      this.#open.set(name, { plan, settle });
      this.#rouse?.();
    });
    // The code may await it only later, and an unhandled rejection would end the host's process.
    result.catch(() => {});
    return result;
  }

  /** The first ending wins. */
  end(ending: Ending): void {
    this.#ending ??= this.#originals.ending(ending);
    this.#rouse?.();
  }

  /** Ends as the code did, unless it ended without asking for a change that the run has made. */
  codeEnded(ending: Ending): void {
    const skipped = ending.status === "completed" ? this.#unasked(({ changes }) => changes === true) : undefined;
    this.end(skipped === undefined ? ending : stopped("code_changed", say("step_removed", { step: skipped })));
  }

  async run(): Promise<Verdict> {
    this.#lease.onChange = () => {
      // At once, since the commit that learnt of a cancellation may be the one before a call.
      if (this.#lease.halt) this.#stopping.abort();
      this.#rouse?.();
    };
    try {
      return await this.#schedule();
    } finally {
      this.#stopping.abort();
      await Promise.all(this.#working);
    }
  }

  async #schedule(): Promise<Verdict> {
    const lease = this.#lease;
    const { clock, limits } = lease.kernel;
    const deadline = lease.body.createdAt + this.#limits.timeMs;
    for (;;) {
      await codeIsIdle();
      lease.throwIfInterrupted();
      if (this.#fault) throw this.#fault.cause;
      if (lease.halt === "cancelled") return lease.cancellation();
      if (this.#ending) return this.#ending;
      if (this.#giveResult()) continue;
      if (clock.now() >= deadline) {
        return stopped("time_limit", say("workflow_time_limit", { timeMs: this.#limits.timeMs }));
      }
      const blocked = this.#startSteps();
      const waits = [...this.#open.values()].flatMap(({ wait }) => wait ?? []);
      const wakeAt = Math.min(deadline, ...waits.map((wait) => wait.wakeAt ?? Number.POSITIVE_INFINITY));
      if (this.#working.size > 0) await this.#roused(wakeAt);
      else if (blocked) return blocked;
      else if (waits.length > 0) {
        return {
          waitingFor: waits.flatMap((wait) => wait.waitingFor),
          wakeAt: Number.isFinite(wakeAt) ? wakeAt : undefined,
        };
      } else if (!(await this.#roused(clock.now() + limits.guardMs))) {
        return misused(`The workflow's code spent ${limits.guardMs} ms outside a step. Put slow work in a step.`);
      }
    }
  }

  /** Resolves false if `until` came first. */
  async #roused(until: number): Promise<boolean> {
    const { clock } = this.#lease.kernel;
    let cancelTimer: (() => void) | undefined;
    const roused = await new Promise<boolean>((resolve) => {
      this.#rouse = () => resolve(true);
      if (Number.isFinite(until)) cancelTimer = clock.after(Math.max(0, until - clock.now()), () => resolve(false));
    });
    cancelTimer?.();
    return roused;
  }

  #giveResult(): boolean {
    const position = this.#results.findIndex(({ name }) => this.#open.has(name));
    const [result] = position < 0 ? [] : this.#results.splice(position, 1);
    if (!result) return false;
    this.#open.get(result.name)?.settle(this.#originals.forCode(result));
    this.#open.delete(result.name);
    return true;
  }

  /** Returns an ending if a new change is asked for while an old one is not: it could be the same one, renamed. */
  #startSteps(): Ending | undefined {
    const lease = this.#lease;
    const { woken } = lease;
    lease.woken = false;
    const now = lease.kernel.clock.now();
    let blocked: Ending | undefined;
    for (const asked of this.#open.values()) {
      const { plan, wait, working } = asked;
      // A wake-up that comes while a step works may be one that the step has just missed.
      if (working) asked.stale ||= woken;
      else if (wait && !woken && !asked.stale && now < (wait.wakeAt ?? Number.POSITIVE_INFINITY)) continue;
      else {
        const isNewChange = plan.changes && !this.#begun.has(plan.name);
        const skipped = isNewChange ? this.#unasked(({ changes }) => changes === true) : undefined;
        if (skipped === undefined) this.#start(asked);
        else blocked = stopped("code_changed", say("step_inserted", { step: plan.name, before: skipped }));
      }
    }
    return blocked;
  }

  #start(asked: Asked): void {
    Object.assign(asked, { working: true, wait: undefined, stale: false });
    const work: Promise<void> = this.#attempt(asked)
      .catch((cause) => {
        if (!this.#stopping.signal.aborted) this.#fault ??= { cause };
      })
      .then(() => {
        asked.working = false;
        this.#working.delete(work);
        this.#rouse?.();
      });
    this.#working.add(work);
  }

  async #attempt(asked: Asked): Promise<void> {
    const lease = this.#lease;
    const { attempt, restore: _restore, ...step } = asked.plan;
    let startedAt = this.#begun.get(step.name)?.at;
    if (startedAt === undefined) {
      startedAt = lease.kernel.clock.now();
      this.#begun.set(step.name, { ...step, at: startedAt });
      logBegun(lease, step);
      // The results that decided a call's arguments must be durable before the call is.
      if (step.kind === "call") await lease.commit();
      else lease.commitSoon();
    }
    this.#stopping.signal.throwIfAborted();
    const result = await attempt(startedAt, this.#stopping.signal);
    if ("waitingFor" in result) {
      logParked(lease, step.name, this.#originals.outcome(result.outcome));
      lease.commitSoon();
      asked.wait = result;
      return;
    }
    const logged = this.#originals.forLog(result);
    logDone(lease, step.name, logged);
    this.#results.push({ name: step.name, ...logged });
    // A model's answer is not to be paid for twice. Any other result can be had again.
    if (step.kind === "extract" || step.kind === "agent") await lease.commit();
    else lease.commitSoon();
  }

  #unasked(matters: (step: LogBodies["step"]) => boolean): string | undefined {
    for (const step of this.#begun.values()) if (!this.#names.has(step.name) && matters(step)) return step.name;
    return undefined;
  }

  #misuse({ name, digest }: StepPlan): Ending | undefined {
    if (typeof name !== "string" || name.length === 0 || name.length > 200 || name.startsWith("undo:")) {
      return misused('The name of a step must be 1 to 200 characters, and not begin with "undo:".');
    }
    if (this.#names.has(name)) {
      return misused(`Two steps are called "${name}". In a loop, put the item's id or index in the name.`);
    }
    if (this.#names.size >= this.#limits.steps) {
      return stopped("step_limit", say("workflow_step_limit", { steps: this.#limits.steps }));
    }
    const before = this.#begun.get(name);
    if (!before || before.digest === digest) return undefined;
    return stopped("code_changed", say("step_changed", { step: name }));
  }
}

export function misused(message: string): Ending {
  return { status: "failed", reason: "error", error: { code: "INTERNAL", message } };
}
