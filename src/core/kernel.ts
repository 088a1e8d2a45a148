import type { Access } from "./access/person.ts";
import type { KernelTurn, KernelTurnOptions } from "./conversation/contract.ts";
import type { Changes, WaitOptions } from "./ledger/changes.ts";
import type { DataKey } from "./ledger/data-key.ts";
import type { WholeResult } from "./ledger/originals.ts";
import type { Approval, CallActor, CallView, Decision } from "./model/api.ts";
import type { Requirement } from "./model/approval-rule.ts";
import type { Budget, BudgetPreview } from "./model/budget.ts";
import type { Call, Waker } from "./model/call.ts";
import type { ClientSpan } from "./model/client-span.ts";
import type { Clock } from "./model/clock.ts";
import type { FileData } from "./model/file.ts";
import type { Skills } from "./model/host.ts";
import type { Json } from "./model/json.ts";
import type { Limits } from "./model/limits.ts";
import type { Outcome } from "./model/outcome.ts";
import type { Roster } from "./model/pause.ts";
import type { Identity, Principal } from "./model/principal.ts";
import type { CommitOptions, RecordWrite, Store, StoredRecord, Write } from "./model/store.ts";
import type { DisplayNames, Told } from "./model/text/reader.ts";
import type { Proposal } from "./model/tool.ts";
import type { HandOffEnd } from "./pipeline/hand-off.ts";
import type { LongHandling } from "./pipeline/sweeps.ts";
import type { Catalogue, ListedTool } from "./tools/registry.ts";

export type { Person, SignedInPerson } from "./access/person.ts";
export type { Gate, KernelTurn } from "./conversation/contract.ts";
export type { Watch } from "./ledger/changes.ts";
export type { Skills } from "./model/host.ts";
export type { Identity } from "./model/principal.ts";
export { handOff } from "./pipeline/ending.ts";
export type { Catalogue, ListedTool } from "./tools/registry.ts";

/**
 * What the package's upper layers (runs, adapters, quality, the server) build on. It is not public.
 * Nothing here reaches a tool except through the pipeline.
 */
export interface Kernel {
  /** To read from. Write with `save`. */
  readonly store: Store;
  readonly access: Access;
  readonly changes: Changes;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly leaseMs: number;
  readonly operatorRole: string;
  readonly tools: Catalogue;
  readonly skills: Skills | undefined;
  /** Past this many exposed tools, a list holds only the pinned ones and `search_tools`. */
  readonly discoveryThreshold: number;
  /** Aborts when `close` begins. */
  readonly closing: AbortSignal;
  random(): number;
  /** A unique id that sorts by time. */
  newId(prefix: string): string;
  budgets(): readonly Budget[];
  /** How the budgets in a preview stand now. */
  presentUse(held: readonly BudgetPreview[]): Promise<BudgetPreview[]>;
  /** The signing secrets, newest first. Known once started. */
  secrets(): readonly string[];
  /** Encrypts and signs what must outlive a rotation of the secret. Usable once started. */
  readonly dataKey: Omit<DataKey, "open">;
  principal(id: string): Promise<Principal | undefined>;
  /** Gives the names that a pause is checked against, beside the host's and the store's. */
  setRoster(read: () => Promise<Roster>): void;
  roleNames(): Required<DisplayNames>["roles"];
  /** What the people, roles and tools in an approval are called. */
  displayNames(approval: Approval): Promise<Required<DisplayNames>>;
  /** The tools that this principal is offered, by role, context, stage and `expose`. */
  exposed(principal: Principal, contexts?: readonly string[]): Promise<ListedTool[]>;
  /** Commits all the writes, or none and resolves false if a record's version has moved. Whoever waits is told. */
  save(writes: readonly RecordWrite[], options?: CommitOptions): Promise<boolean>;

  actor(identity: Identity): CallActor;
  turn(identity: Identity, options: KernelTurnOptions): KernelTurn;
  /**
   * A stored call's outcome, following a repeat or an edit. With `until`, it waits for one that this accepts.
   * It checks no rights and marks nothing.
   */
  outcome(callId: string, wait?: WaitOptions & { until(outcome: Outcome): boolean }): Promise<Outcome | undefined>;
  /** `CallActor.undo`, which goes on after the principal has left, so that its failure reaches an operator. */
  undo(callId: string): Promise<Outcome>;
  /** Who would have to sign a proposal, by its tool's rule and the policy. It stores and runs nothing. */
  tryCall(identity: Identity, proposal: Proposal): Promise<Decision<{ requirements: Requirement[] }>>;
  view(call: Call, audience: "owner" | "operator"): CallView;
  /** Cancels every unsent call of this client, tool or upstream, and says how many. A client's grants end too. */
  withdraw(which: ClientSpan | { tool: string } | { binding: string }, reason: Told): Promise<number>;
  /** A succeeded call's whole output, where the outcome holds only its first page. */
  fullOutput(callId: string): Promise<Json>;
  /** The content of an outcome's `files`, by its `callId`. It checks nobody's rights. */
  files(callId: string): Promise<FileData[]>;
  /** What a workflow's code is given of a result. Its `original` must reach no model and no view. */
  wholeResult(outcome: Extract<Outcome, { status: "succeeded" }>): Promise<WholeResult>;
  /** Records the stand-ins in text that was cleaned outside a call, so that no change can pass them on. */
  noteStandIns(principal: Principal, before: Json, after: Json): Promise<void>;
  /**
   * Has `waker` made due in the transaction that settles this call (or its replacement, after an edit).
   * Resolves false, registering nothing, if it has settled already.
   */
  wakeWhenSettled(callId: string, waker: Waker): Promise<boolean>;
  /** Settles a call whose `execute` returned `handOff`. It may be repeated. */
  finishHandOff(callId: string, end: HandOffEnd): Promise<void>;

  /**
   * Background work: `handle` is given each record of this kind whose `dueAt` has passed, once at a time in this
   * process. It must move or clear `dueAt` by a conditional commit, which also decides between processes.
   */
  onDue<Body>(kind: string, handle: (record: StoredRecord<Body>) => Promise<void>, long?: LongHandling): void;
  /** Runs `work` about every `periodMs` while background work is on, never overlapping itself. */
  every(periodMs: number, work: () => Promise<void>): void;
  /** Looks for due work now, in place of at the next poll. */
  poke(): void;
  /** `close` waits for this work. */
  track<Result>(work: Promise<Result>): Promise<Result>;
  /** Adds writes to the transaction of each change to a call. `before` is undefined for a new call. */
  beforeCommit(writesFor: (call: Call, before: Call | undefined) => readonly Write[]): void;
  /** Observes each change to a call that this process has committed. Returns a function that stops it. */
  afterCommit(observe: (call: Call, before: Call | undefined) => void): () => void;
  /** Observes each journal entry that this process has committed. Returns a function that stops it. */
  afterAppend(observe: (entry: Extract<Write, { type: "append" }>["entry"]) => void): () => void;
  /** Passes a background failure to the host's `error` listeners. */
  report(error: unknown): void;
}
