import type { CallActor, CallView, Handled, HandleOptions, Turn, TurnOptions } from "./model/api.ts";
import type { Call, Waker } from "./model/call.ts";
import type { Clock } from "./model/clock.ts";
import type { Codec, ModelResult, Reading } from "./model/codec.ts";
import type { CallError } from "./model/errors.ts";
import type { Json, JsonSchema } from "./model/json.ts";
import type { Limits } from "./model/limits.ts";
import type { Outcome } from "./model/outcome.ts";
import type { Principal } from "./model/principal.ts";
import type { Store, StoredRecord, Write } from "./model/store.ts";
import type { Proposal, Tool, ToolSpec } from "./model/tool.ts";

/** Who acts. Calls run as, and belong to, the principal `id`. It is plain JSON, so a run can store it. */
export interface Identity {
  id: string;
  delegate?: string;
  signedInAt?: number;
}

export interface KernelTurnOptions extends TurnOptions {
  runId?: string;
  /** No later message in the conversation withdraws this turn's holds, and ending it withdraws none. */
  detached?: boolean;
  /** Offer only reads. */
  readsOnly?: boolean;
  /** Names the tool list, where one conversation has several, such as one for each agent. */
  listing?: string;
}

export interface ProposeOptions {
  /** Identifies these proposals in their turn. Given again, it yields the same calls with their current outcomes. */
  response?: string;
  signal?: AbortSignal;
  /** The caller's idempotency key, for a single proposal. */
  key?: string;
  /** Reaches `execute` as `attachment` when the call runs at once, in this process. */
  attachment?: unknown;
  /** False once the caller has gone. The call goes on, and its result is kept for their repeat. */
  listening?: () => boolean;
}

export interface KernelTurn extends Turn {
  /** The conversation's tool list, as `tools` would encode it. */
  specs(): Promise<ToolSpec[]>;
  /** Takes proposals through the pipeline as one response. There is one outcome for each, in order. */
  propose(proposals: readonly Proposal[], options?: ProposeOptions): Promise<Outcome[]>;
  /** `handle`, for a response that has been read already. */
  handleReading<Message>(
    codec: Codec<unknown, never, Message>,
    reading: Reading<Message>,
    options?: HandleOptions & { response?: string; latencyMs?: number },
  ): Promise<Handled<Message>>;
  /** The current outcome of one of this conversation's calls, which the model is now being given. */
  deliver(callId: string): Promise<Outcome | undefined>;
  /** What the model is shown of an outcome: labelled and enveloped, with any tools that it reveals. */
  resultFor(proposal: Proposal & { id: string }, outcome: Outcome): ModelResult;
}

/** A tool as the runtime holds it. */
export interface ListedTool {
  definition: Tool;
  /** Valid for every provider: the tool's own name, or a stable alias of it. */
  wireName: string;
  inputSchema: JsonSchema;
  outputSchema: JsonSchema | undefined;
}

/** The tools of one runtime. They may change while it runs. */
export interface Catalogue {
  /** By real name or wire name. */
  get(name: string): ListedTool | undefined;
  /** Without the built-in `read_result` and `search_tools`. */
  list(): ListedTool[];
  /** Adds or replaces. Throws `DefinitionError`. */
  set(tool: Tool): void;
  remove(name: string): void;
}

/** What `loadSkills` gives to `createRuntime`. */
export interface Skills {
  /** `load_skill`, `read_skill_file` and, for a large catalogue, a search. */
  tools: readonly Tool[];
  /** The names and one-line descriptions, for the model's instructions. */
  instructions: string;
}

const handOffBrand = Symbol("hand-off");

/** Returned by `execute`: the run now does this call's work, and ends it through `Kernel.finishHandOff`. */
export function handOff(runId: string): { [handOffBrand]: string } {
  return { [handOffBrand]: runId };
}

export function handedRun(result: unknown): string | undefined {
  return (result as { [handOffBrand]?: string } | null | undefined)?.[handOffBrand];
}

/**
 * What the package's upper layers (runs, adapters, quality, the server) build on. It is not public.
 * Nothing here reaches a tool except through the pipeline.
 */
export interface Kernel {
  readonly store: Store;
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
  /** The signing secrets, newest first. Known once started. */
  secrets(): readonly string[];
  principal(id: string): Promise<Principal | undefined>;
  /** The tools that this principal is offered, by role, context, stage and `expose`. */
  exposed(principal: Principal, contexts?: readonly string[]): Promise<ListedTool[]>;

  actor(identity: Identity): CallActor;
  turn(identity: Identity, options: KernelTurnOptions): KernelTurn;
  /** A stored call's current outcome, following a repeat or an edit. It checks no rights and marks nothing. */
  outcome(callId: string): Promise<Outcome | undefined>;
  /** `CallActor.undo`, which goes on after the principal has left, so that its failure reaches an operator. */
  undo(callId: string): Promise<Outcome>;
  view(call: Call, audience: "owner" | "operator"): CallView;
  /** A succeeded call's whole output, where the outcome holds only its first page. */
  fullOutput(callId: string): Promise<Json>;
  /**
   * Has `waker` made due in the transaction that settles this call (or its replacement, after an edit).
   * Resolves false, registering nothing, if it has settled already.
   */
  wakeWhenSettled(callId: string, waker: Waker): Promise<boolean>;
  /**
   * Settles a call whose `execute` returned `handOff`. It may be repeated. An `error` says that no effect is left;
   * `unknown` sends the call to an operator.
   */
  finishHandOff(
    callId: string,
    end: { output: unknown } | { error: Pick<CallError, "code" | "message"> } | { unknown: string },
  ): Promise<void>;

  /**
   * Background work: `handle` is given each record of this kind whose `dueAt` has passed, once at a time in this
   * process. It must move or clear `dueAt` by a conditional commit, which also decides between processes.
   */
  onDue<Body>(kind: string, handle: (record: StoredRecord<Body>) => Promise<void>): void;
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
