import type { CallEventDetails, CallEventType } from "../model/audit-details.ts";
import { nextEvent } from "../model/audit-event.ts";
import { type Call, inStage, type Stage, type Waker } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import { StoreError } from "../model/errors.ts";
import { canMove, isOpen } from "../model/states.ts";
import type { CallQuery, CommitOptions, Store, StoredCall, Write } from "../model/store.ts";
import { redactArguments } from "../results/redact.ts";
import type { Changes, Watch } from "./changes.ts";
import { Counters, movementsOf } from "./counters.ts";
import { toldStandInWrites } from "./stand-ins.ts";

/** One change to a call. Without `event` it is bookkeeping, such as a heartbeat, and may not change the state. */
export interface Step {
  /** The stage that it enters. Every field of the stage that it leaves is dropped. */
  to?: Stage;
  /** Facts to change, and fields of the stage that it is then in. */
  set?: Partial<Omit<Call, "state">>;
  event?: CallEventType;
  details?: Omit<CallEventDetails, "state" | "proposal">;
  /** Further writes in the same transaction. */
  writes?: readonly Write[];
  /** Other calls that move in the same transaction. An empty step only insists that the call is as it was read. */
  others?: readonly Move[];
}

/** A call as it was read, and what to do to it. Version 0 is a call that is not stored yet. */
export type Move = readonly [Call, Step];

type AppendedEntry = Extract<Write, { type: "append" }>["entry"];
export type CallObserver = (call: Call, before: Call | undefined) => void;

const mostConflicts = 1000;
const pageSize = 200;

/** The call as a step would leave it. */
export function afterStep(call: Call, { to, set }: Step): Call {
  return Object.assign(to ? inStage(call, to) : { ...call }, set);
}

/** The only writer of calls. A transition, its audit event and the wake-ups that it causes commit together. */
export class Ledger {
  readonly store: Store;
  readonly changes: Changes;
  readonly writers: ((call: Call, before: Call | undefined) => readonly Write[])[] = [];
  readonly callObservers = new Set<CallObserver>();
  readonly entryObservers = new Set<(entry: AppendedEntry) => void>();
  /** Names the rules in force, for the events that no check led to. */
  revision: string | undefined;
  readonly #counters: Counters;
  readonly #clock: Clock;
  readonly #report: (error: unknown) => void;
  readonly #wakeAt: (time: number) => void;

  constructor(
    store: Store,
    changes: Changes,
    clock: Clock,
    report: (error: unknown) => void,
    wakeAt: (time: number) => void,
  ) {
    this.store = store;
    this.changes = changes;
    this.#counters = new Counters(store, clock);
    this.#clock = clock;
    this.#report = report;
    this.#wakeAt = wakeAt;
  }

  async get(id: string, watch?: Watch): Promise<StoredCall | undefined> {
    watch?.add(id);
    const [call] = await this.store.calls([id]);
    watch?.saw("call", id, call);
    return call;
  }

  /** The call that decides this one's outcome: itself, or what it repeats or was edited into. */
  async final<Known extends Call>(call: Known, watch?: Watch): Promise<Known | StoredCall> {
    let current: Known | StoredCall = call;
    for (let id = call.repeatOf ?? call.replacedBy; id; id = current.repeatOf ?? current.replacedBy) {
      const next: StoredCall | undefined = await this.get(id, watch);
      if (!next) break;
      current = next;
    }
    return current;
  }

  async finalOf(id: string, watch?: Watch): Promise<StoredCall | undefined> {
    const call = await this.get(id, watch);
    return call && this.final(call, watch);
  }

  async *scan(query: Omit<CallQuery, "limit">): AsyncGenerator<StoredCall> {
    for (let cursor = query.cursor; ; ) {
      const page = await this.store.findCalls({ ...query, cursor, limit: pageSize });
      yield* page;
      if (page.length < pageSize) return;
      cursor = page.at(-1)?.id;
    }
  }

  /** Resolves with the call as stored, or undefined if anything has moved since it was read: a call, a claim or a budget. */
  async commit(known: Call, step: Step): Promise<Call | undefined> {
    const moves: Move[] = [[known, step]];
    // A store takes one write for each call. Where a call is named twice, it was read once and the first step holds.
    for (const move of step.others ?? []) if (moves.every(([{ id }]) => id !== move[0].id)) moves.push(move);
    const writes: Write[] = [];
    const calls = moves.map(([before, each]) => this.#stage(before, each, writes));
    const movements = moves.flatMap(([before], index) => movementsOf(before, calls[index] as Call));
    const isStored = await (movements.length === 0
      ? this.write(writes)
      : this.#counters.commit(movements, (counters) => this.write([...writes, ...counters])));
    if (!isStored) return undefined;
    moves.forEach(([before], index) => {
      const call = calls[index] as Call;
      for (const observe of this.callObservers) this.#observe(() => observe(call, before.version ? before : undefined));
      this.changes.notify(call.id);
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
      const stored = await this.commit(call, step);
      if (stored) return stored;
      const current = await this.get(call.id);
      if (!current) return call;
      call = current;
    }
    throw new StoreError(`Call ${known.id} changed ${mostConflicts} times while it was being updated.`);
  }

  async write(writes: readonly Write[], options?: CommitOptions): Promise<boolean> {
    if (!(await this.store.commit(writes, options))) return false;
    for (const write of writes) {
      if (write.type === "append") {
        for (const observe of this.entryObservers) this.#observe(() => observe(write.standsFor?.entry ?? write.entry));
      } else if (write.type === "record") this.changes.notify(write.record.id);
      else if (write.type === "wake") {
        this.changes.notify(write.waker.id);
        this.#wakeAt(write.at);
      }
    }
    return true;
  }

  #stage(before: Call, step: Step, writes: Write[]): Call {
    const call = afterStep(before, step);
    call.version = before.version + 1;
    const moves = before.state !== call.state;
    if (!canMove(before.state, call.state) || (moves && !step.event)) {
      throw new Error(`Call ${call.id} may not go from ${before.state} to ${call.state}.`);
    }
    const now = this.#clock.now();
    if (step.writes) writes.push(...step.writes);
    if (moves) writes.push(...toldStandInWrites(call, now));
    if (moves && !isOpen(call.state)) {
      for (const waker of call.wakes ?? []) writes.push({ type: "wake", waker, at: now });
      Object.assign(call, { settledAt: now, dueAt: step.set?.dueAt, attention: step.set?.attention, wakes: undefined });
      writes.push(resultEntry(call, now));
    } else if (moves && call.state === "held") {
      // A hold lets some of the changes that are queued behind it pass.
      for (const waker of call.wakes ?? []) if (waker.kind === "call") writes.push({ type: "wake", waker, at: now });
    }
    if (step.event) {
      const details: CallEventDetails = { state: call.state, ...step.details };
      details.revision ??= this.revision;
      for (const { charge, change } of movementsOf(before, call)) {
        details.budgets = [
          ...(details.budgets ?? []),
          { name: charge.name, amount: charge.amount, change, over: charge.over },
        ];
      }
      if (before.audit.count === 0) {
        const { tool, mended, principal, delegate, client, conversation, turn } = call;
        details.proposal = {
          tool,
          arguments: redactArguments(call),
          mended,
          principal,
          delegate,
          client,
          conversation,
          turn,
        };
      }
      const event = nextEvent(before, step.event, now, details);
      call.audit = { count: event.index + 1, head: event.hash };
      writes.push({ type: "event", event });
    }
    writes.push({ type: "call", call, from: before.state, fromCode: before.error?.code });
    for (const writesFor of this.writers) writes.push(...writesFor(call, before.version ? before : undefined));
    return call;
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
