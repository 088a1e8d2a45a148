import type { CallEventDetails, CallEventType } from "../model/audit-details.ts";
import { nextEvent } from "../model/audit-event.ts";
import type { Call, Waker } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import { StoreError } from "../model/errors.ts";
import { canMove, isOpen } from "../model/states.ts";
import type { CallQuery, Store, Write } from "../model/store.ts";
import { redact } from "../results/redact.ts";

/** One change to a call. Without `event` it is bookkeeping, such as a heartbeat, and may not change the state. */
export interface Step {
  set: Partial<Call>;
  event?: CallEventType;
  details?: Omit<CallEventDetails, "state" | "proposal">;
  /** Further writes in the same transaction. */
  writes?: readonly Write[];
}

/** A call as it was read, and what to do to it. Version 0 is a call that is not stored yet. */
export type Move = readonly [Call, Step];

type AppendedEntry = Extract<Write, { type: "append" }>["entry"];
export type CallObserver = (call: Call, before: Call | undefined) => void;

const mostConflicts = 1000;
const pageSize = 200;

/** The only writer of calls. A transition, its audit event and the wake-ups that it causes commit together. */
export class Ledger {
  readonly writers: ((call: Call, before: Call | undefined) => readonly Write[])[] = [];
  readonly callObservers = new Set<CallObserver>();
  readonly entryObservers = new Set<(entry: AppendedEntry) => void>();
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #report: (error: unknown) => void;
  readonly #wakeAt: (time: number) => void;
  readonly #watchers = new Map<string, Set<() => void>>();

  constructor(store: Store, clock: Clock, report: (error: unknown) => void, wakeAt: (time: number) => void) {
    this.#store = store;
    this.#clock = clock;
    this.#report = report;
    this.#wakeAt = wakeAt;
  }

  async get(id: string): Promise<Call | undefined> {
    return (await this.#store.calls([id]))[0];
  }

  /** The call that decides this one's outcome: itself, or what it repeats or was edited into. */
  async final(call: Call): Promise<Call> {
    let current = call;
    for (let id = call.repeatOf ?? call.replacedBy; id; id = current.repeatOf ?? current.replacedBy) {
      const next = await this.get(id);
      if (!next) break;
      current = next;
    }
    return current;
  }

  async finalOf(id: string): Promise<Call | undefined> {
    const call = await this.get(id);
    return call && this.final(call);
  }

  async *scan(query: Omit<CallQuery, "limit">): AsyncGenerator<Call> {
    for (let cursor = query.cursor; ; ) {
      const page = await this.#store.findCalls({ ...query, cursor, limit: pageSize });
      yield* page;
      if (page.length < pageSize) return;
      cursor = page.at(-1)?.id;
    }
  }

  /** Resolves with the first call as stored, or undefined if any of the calls or claims has moved since it was read. */
  async commit(move: Move, ...others: Move[]): Promise<Call | undefined> {
    const moves = [move, ...others];
    const writes: Write[] = [];
    const calls = moves.map(([before, step]) => this.#stage(before, step, writes));
    if (!(await this.write(writes))) return undefined;
    moves.forEach(([before], index) => {
      const call = calls[index] as Call;
      for (const observe of this.callObservers) this.#observe(() => observe(call, before.version ? before : undefined));
      this.#notify(call.id);
      if (call.dueAt !== undefined) this.#wakeAt(call.dueAt);
    });
    return calls[0];
  }

  /** Asks `decide` again, with the call as it then is, until its step commits or it has none. */
  async update(known: Call, decide: (call: Call) => Step | undefined | Promise<Step | undefined>): Promise<Call> {
    let call = known;
    for (let conflicts = 0; conflicts < mostConflicts; conflicts++) {
      const step = await decide(call);
      if (!step) return call;
      const stored = await this.commit([call, step]);
      if (stored) return stored;
      const current = await this.get(call.id);
      if (!current) return call;
      call = current;
    }
    throw new StoreError(`Call ${known.id} changed ${mostConflicts} times while it was being updated.`);
  }

  async write(writes: readonly Write[]): Promise<boolean> {
    if (!(await this.#store.commit(writes))) return false;
    for (const write of writes) {
      if (write.type === "append") {
        for (const observe of this.entryObservers) this.#observe(() => observe(write.entry));
      } else if (write.type === "wake") {
        this.#notify(write.waker.id);
        this.#wakeAt(write.at);
      }
    }
    return true;
  }

  /** The call as it is once it has changed, `timeoutMs` has passed or a signal has aborted. */
  async next(known: Call, timeoutMs: number, ...signals: (AbortSignal | undefined)[]): Promise<Call> {
    const { id } = known;
    const watchers = this.#watchers.get(id) ?? new Set();
    let finish = (): void => {};
    const finished = new Promise<void>((resolve) => {
      finish = resolve;
    });
    this.#watchers.set(id, watchers.add(finish));
    const cancelTimer = this.#clock.after(timeoutMs, finish);
    for (const signal of signals) signal?.addEventListener("abort", finish);
    try {
      // Read only once the watcher is in place, or a change just before it would be missed.
      const current = await this.get(id);
      if (current?.version !== known.version || signals.some((signal) => signal?.aborted)) return current ?? known;
      await finished;
      return (await this.get(id)) ?? known;
    } finally {
      cancelTimer();
      for (const signal of signals) signal?.removeEventListener("abort", finish);
      watchers.delete(finish);
      if (watchers.size === 0) this.#watchers.delete(id);
    }
  }

  #stage(before: Call, step: Step, writes: Write[]): Call {
    const call: Call = { ...before, ...step.set, version: before.version + 1 };
    if (!canMove(before.state, call.state) || (before.state !== call.state && !step.event)) {
      throw new Error(`Call ${call.id} may not go from ${before.state} to ${call.state}.`);
    }
    const now = this.#clock.now();
    const settles = before.state !== call.state && !isOpen(call.state);
    if (step.writes) writes.push(...step.writes);
    if (settles) {
      call.settledAt = now;
      call.dueAt = step.set.dueAt;
      call.attention = step.set.attention;
      call.doubt = undefined;
      call.leaseUntil = undefined;
      for (const waker of call.wakes ?? []) writes.push({ type: "wake", waker, at: now });
      call.wakes = undefined;
      writes.push(resultEntry(call, now));
    }
    if (step.event) {
      const details: CallEventDetails = { state: call.state, ...step.details };
      if (before.audit.count === 0) {
        const { tool, principal, delegate, conversation, turn } = call;
        details.proposal = { tool, arguments: redact(call.arguments), principal, delegate, conversation, turn };
      }
      const event = nextEvent(before, step.event, now, details);
      call.audit = { count: event.index + 1, head: event.hash };
      writes.push({ type: "event", event });
    }
    writes.push({ type: "call", call, from: before.state });
    for (const writesFor of this.writers) writes.push(...writesFor(call, before.version ? before : undefined));
    return call;
  }

  #notify(id: string): void {
    for (const finish of this.#watchers.get(id) ?? []) finish();
  }

  #observe(observe: () => void): void {
    try {
      observe();
    } catch (error) {
      this.#report(error);
    }
  }
}

/** Has `waker` woken when the call settles. */
export function wakeStep(call: Call, waker: Waker): Step {
  const others = call.wakes?.filter(({ kind, id }) => kind !== waker.kind || id !== waker.id) ?? [];
  return { set: { wakes: [...others, waker] } };
}

/** Tells the conversation's journal that the model may have read this call's output or error. */
export function resultEntry(call: Call, at: number): Write {
  const { stream, owner, turnKey } = call;
  return { type: "append", entry: { stream, kind: "result", owner, turn: turnKey, at, body: { callId: call.id } } };
}
