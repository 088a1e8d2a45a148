import type { Alteration } from "./alteration.ts";
import type { AwaitingReason, Requirement, RequirementProgress } from "./approval-rule.ts";
import type { Charge } from "./budget.ts";
import type { CallError } from "./errors.ts";
import type { FileInfo } from "./file.ts";
import type { GrantOffer } from "./grant.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Mend } from "./mend.ts";
import type { Preview, Truncation } from "./outcome.ts";
import type { Provenance } from "./provenance.ts";
import type { Effect } from "./tool.ts";

export interface Signature {
  by: string;
  at: number;
  /** Given by someone with access to the store and its secret, who may decide any approval. */
  operator?: true;
  signedInAt?: number;
  /** The step that was waiting, in a chain. The signature counts for no other. */
  step?: number;
  /** In whose place it was given. */
  for?: string;
  mac: string;
}

/** Where a held call stood at its last commit. It is for showing and telling: no decision rests on it. */
export interface ApprovalProgress {
  /** One for each requirement. */
  requirements: RequirementProgress[];
  step?: number;
  /** Grows each time that the awaited signers are to be told, for the reason in `why`. */
  notices: number;
  why: AwaitingReason;
  reminders: number;
  remindAt?: number;
}

export interface StoredApproval {
  id: string;
  digest: string;
  /** Shows that a runtime issued `digest`. */
  mac: string;
  /** All of them must be met. */
  requirements: Requirement[];
  preview: Preview;
  /** Digests of the tool's definition and of the target as previewed. */
  fingerprint: string;
  targetDigest: string;
  requestedAt: number;
  expiresAt: number;
  signatures: Signature[];
  decidedAt?: number;
  /** What a grant made with it would cover, and which of the requester's holds it would lift. */
  offer?: GrantOffer & { holds: string[] };
  /** The approval that the call already had when it was held again. It must still be met too. */
  earlier?: StoredApproval;
  remindEveryMs?: number;
  /** Absent for an approval that was issued under format 1. */
  progress?: ApprovalProgress;
}

export interface Attempt {
  startedAt: number;
  endedAt?: number;
  /** The version of the tool that made it. Format 1 did not record this. */
  fingerprint?: string;
  /** That version had neither `idempotent` nor `reconcile`, so the target may never have been given the call's key. */
  unkeyed?: true;
  /** "errored" is an answered error, "aborted" the caller's doing, and "interrupted" a closing runtime's. */
  end?:
    | "succeeded"
    | "refused"
    | "accepted"
    | "errored"
    | "threw"
    | "timed_out"
    | "aborted"
    | "interrupted"
    | "lease_lapsed";
  /** The redacted reply or cause, for the operator. */
  detail?: string;
}

/** Present from the first attempt whose outcome nobody knows, until the call settles. */
export interface Doubt {
  since: number;
  /** How often recovery has looked at the call, and what it last learnt. */
  asks: number;
  lastAnswer?: string;
  /** Why the next attempt may be sent. */
  resend?: "absent" | "idempotent" | "operator";
  /** What stopped the resend. It ends the call only once the earlier attempts are known to be absent. */
  refusal?: CallError;
}

/** A record or call to make due when this call settles, in the same transaction. `kind` is "call" for a call. */
export interface Waker {
  kind: string;
  id: string;
}

export type AttentionReason = "unknown" | "compensation_failed" | "late_result";

/** How the taking back of a succeeded change stands. `callId` is the compensating call. */
export interface Compensation {
  state: "open" | "succeeded" | "failed";
  by: string;
  operator?: true;
  callId: string;
  error?: string;
}

/** What the way in can tell about repeats, beyond the turn itself. */
export interface RepeatHints {
  /** The caller has no turns, so an identical change is suspect for this long after its result was given. */
  replayWindowMs?: number;
  /** The caller can put a question to the requester in place. */
  canAsk?: boolean;
  /** The turn was opened for this one call, and stands for no message of the user's. */
  singleCall?: boolean;
}

/** The last identical change when a call was proposed, kept so that the call can be judged after a wait. */
export interface Predecessor extends RepeatHints {
  callId: string;
  /** The requester did not have its result yet. */
  undelivered?: true;
}

/** Who proposes a call, and in which turn. */
export interface Origin {
  /** Empty for a principal with no tenant. */
  tenant: string;
  principal: string;
  delegate?: string;
  /** The API key or OAuth client that it came through. */
  client?: string;
  /** `ownerOf(principal)`. */
  owner: string;
  conversation: string;
  /** `streamOf(owner, conversation)`. */
  stream: string;
  turn: string;
  /** `nameOf(turn)`. */
  turnKey: string;
  contexts?: string[];
  runId?: string;
  /** No later message in the conversation withdraws its hold. */
  detached?: true;
}

/** What was proposed. */
interface Proposed {
  /** The response that proposed it, and its place there. Unique with `stream` and `turnKey`. */
  response: string;
  position: number;
  providerCallId?: string;
  /** The real name, or for an unknown tool the proposed one, cleaned and shortened. */
  tool: string;
  /** The tool's `binding`. */
  binding?: string;
  effect?: Effect;
  variant?: string;
  /** As proposed or amended. For arguments that could not be parsed, `{}`. */
  arguments: JsonObject;
  /** The paths that its tool hides, so that views and the audit trail hide them without the tool. */
  hidden?: string[];
  /** The validated input as JSON, where the schema's defaults or transforms made it differ. */
  input?: Json;
  mended?: Mend[];
  provenance?: Provenance;
}

/** How it stands to other calls. */
interface Relations {
  /** Claims by which an identical proposal finds this call. */
  intents?: string[];
  /** Claims for its business key and its caller's key. They outlive the call as tombstones. */
  keys?: string[];
  /** The claim for its resource, and its place in that resource's queue. */
  resource?: string;
  place?: string;
  mayRepeat?: Predecessor;
  wakes?: Waker[];
  /** Set on the replacement that an edit made. `editors` holds everyone who edited it or a forerunner. */
  edit?: { of: string; editors: string[] };
  /** Set on a compensating call. */
  undoes?: string;
}

/** What has happened to it, and what has been told. It outlives the state in which it happened. */
interface History {
  /** The target as it was at the last check. */
  target?: Json;
  approval?: StoredApproval;
  /** Whose signature a held call waits for, as keys from `awaited.ts`. The store lists it under each. */
  awaited?: string[];
  /** What its first attempt took from budgets. */
  charges?: Charge[];
  /** The operator who said that it had happened, although this store never sent it. That is no approval. */
  appliedBy?: string;
  /** It happened with no attempt, and a process that has its tool has yet to count it against budgets. */
  uncharged?: true;
  /** The ids of the grants that lifted its requester's hold. They are used when the first attempt starts. */
  grants?: string[];
  attempts: Attempt[];
  /** For a change with no resource that waited: the store's order of its principal's changes when it was first sent. */
  sentAfter?: number;
  /** For a late success: its order when it was written off. Changes since then did not wait for it, and may have overtaken it. */
  writtenOffAt?: number;
  /** The target's words, where it last answered with an error that was no clean refusal. Untrusted. */
  answer?: string;
  /**
   * The target took it on under this reference. `reports` holds the digests of the completions that have come, and
   * `spent` of those that ended earlier calls under the same reference. `mayBeRefused`: a spent refusal has come again.
   */
  accepted?: { reference: string; until: number; reports?: string[]; spent?: string[]; mayBeRefused?: true };
  /** A run did its work. Unlike `handedTo`, this stays when the call has ended. */
  wasHandedOff?: true;
  /** Why an operator must look at it. */
  attention?: AttentionReason;
  /** When the requester was first given the final outcome. */
  deliveredAt?: number;
  /** The model was last told that it, or the call that it repeats, is still open. */
  unreported?: true;
  /** The length and last hash of its audit chain. */
  audit: { count: number; head: string };
  /** Its payloads were erased on request. */
  erased?: true;
}

/** What a call has in every state. Times are epoch milliseconds. */
export interface CallFacts extends Origin, Proposed, Relations, History {
  /** Sorts by creation time. */
  id: string;
  /** Counts from 1. The store's column is the truth for this and `dueAt`, since a wake-up changes them alone. */
  version: number;
  /** When background work next looks at it: a lease's end, an expiry, a retry or a question to the target. */
  dueAt?: number;
  createdAt: number;
  settledAt?: number;
}

/** Each state, with the fields that exist only in it. `states.ts` says which may follow which. */
export type Stage =
  | {
      state: "checking";
      /** The earlier change in its response, on the same resource, that must succeed first. */
      follows?: string;
      /** The open change that it is queued behind. `callId` is given if that is the same principal's. */
      waitsFor?: { tool: string; callId?: string };
      /** The like calls that were in doubt when it was proposed. */
      doubts?: string[];
    }
  | {
      state: "held";
      approval: StoredApproval;
      /** A policy deferred it until then. */
      notBefore?: number;
      /** It was held after its requester had been answered. This is the turn that was told so, or null until one is. */
      shownIn?: string | null;
    }
  | {
      state: "ready";
      notBefore?: number;
      /** How often a passing fault in a check has put off its next attempt. */
      postponed?: number;
      /** The pause that it waits behind. */
      pausedBy?: { id: string; reason?: string };
      /** It is put off until its requester has followed this link. */
      connect?: CallError["connect"];
      doubt?: Doubt;
    }
  | {
      state: "running";
      /** When the attempt's lease ends. `dueAt` cannot say so, since a wake-up may bring that forward. */
      leaseUntil?: number;
      /** The run that does this call's work and will settle it. No lease is held meanwhile. */
      handedTo?: string;
      /** Given while it waits, with no lease, for the target to complete it: how often `reconcile` has been asked. */
      asks?: number;
      doubt?: Doubt;
      /** It was in doubt before the target accepted it, and the requester may still believe so. */
      unconfirmed?: true;
    }
  | { state: "unknown"; doubt: Doubt; handedTo?: string }
  | {
      state: "succeeded";
      output?: Json;
      truncated?: Truncation;
      withheld?: string;
      /** Their content is in a record of its own. */
      files?: FileInfo[];
      /** Empty where the output holds a placeholder's text of its own. */
      altered?: Alteration[];
      /** The tool's `trusted`, as it was when the result arrived. */
      trusted?: true | string[];
      /** It was in doubt, and the requester has not been given the outcome since. */
      unconfirmed?: true;
      compensation?: Compensation;
    }
  | { state: "errored" }
  | { state: "failed" | "denied" | "expired"; error: CallError }
  | { state: "cancelled"; error: CallError; replacedBy?: string }
  | { state: "repeated"; repeatOf: string };

type FieldOf<Each> = Each extends unknown ? keyof Each : never;
type StageField = Exclude<FieldOf<Stage>, keyof CallFacts | "state">;
/** Another state's field reads as undefined, so that asking for one needs no narrowing. */
type Exclusive<Each> = Each extends unknown ? Each & { [Field in Exclude<StageField, keyof Each>]?: undefined } : never;

/** The stored record of a proposal. */
export type Call = CallFacts & Exclusive<Stage>;
export type CallIn<State extends Call["state"]> = Call & { state: State };

const noStage: Record<StageField, undefined> = {
  follows: undefined,
  waitsFor: undefined,
  doubts: undefined,
  notBefore: undefined,
  shownIn: undefined,
  postponed: undefined,
  pausedBy: undefined,
  connect: undefined,
  doubt: undefined,
  leaseUntil: undefined,
  handedTo: undefined,
  asks: undefined,
  output: undefined,
  truncated: undefined,
  withheld: undefined,
  files: undefined,
  altered: undefined,
  trusted: undefined,
  unconfirmed: undefined,
  compensation: undefined,
  error: undefined,
  replacedBy: undefined,
  repeatOf: undefined,
};
const stageFields = Object.keys(noStage) as StageField[];

/** The call in another stage. Nothing of the stage that it leaves comes along. */
export function inStage(call: Call, stage: Stage): Call {
  const facts: CallFacts & Partial<Record<StageField, unknown>> = { ...call };
  // Only those that it has: an object that gains them all is three times slower to copy and to store.
  for (const field of stageFields) if (facts[field] !== undefined) facts[field] = undefined;
  return Object.assign(facts, stage) as Call;
}

export function isChange({ effect }: Pick<Call, "effect">): boolean {
  return effect === "draft" || effect === "write";
}

/** Whether the requester may be unsure if it took effect. */
export function isInDoubt(call: Call): boolean {
  return call.doubt !== undefined || call.unconfirmed === true;
}

/** The attempts that the target did not cleanly refuse. */
export function attemptsThatMayHaveLanded({ attempts }: Call): Attempt[] {
  return attempts.filter(({ end }) => end !== "refused");
}

/** Whether no attempt has been made, or every one was refused. Such a call can still be ended with no effect. */
export function isUnsent(call: Call): boolean {
  return call.state === "checking" || call.state === "held" || (call.state === "ready" && !call.doubt);
}

export function isSameTurn(left: Origin, right: Origin): boolean {
  return left.stream === right.stream && left.turnKey === right.turnKey;
}

export function isSameResponse(left: Call, right: Call): boolean {
  return isSameTurn(left, right) && left.response === right.response;
}

/** False only for calls that are known to have gone to different upstreams. */
export function sharesUpstream(left: Call, right: Call): boolean {
  return left.binding === undefined || right.binding === undefined || left.binding === right.binding;
}

/** Why an approval's awaited signers are to be told of it, if this commit is an occasion for that. */
export function noticeIn(call: Call, before: Call | undefined): AwaitingReason | undefined {
  if (call.state !== "held") return undefined;
  if (before?.state !== "held") return "requested";
  const { notices = 0, why } = call.approval.progress ?? {};
  return notices > (before.approval.progress?.notices ?? 0) ? why : undefined;
}

/** Whether a run or the target's own job is doing its work, so that no attempt is out. */
export function isWorkedOnElsewhere(call: Call): boolean {
  return call.handedTo !== undefined || call.asks !== undefined;
}

/** Whether the call waits for something slower than an attempt. */
export function isStuck(call: Call): boolean {
  const isPutOff = call.notBefore !== undefined || call.postponed !== undefined || call.pausedBy !== undefined;
  return call.state === "held" || isPutOff || call.doubt !== undefined || isWorkedOnElsewhere(call);
}

/** Whether its result is an attempt's own reply, and not one that was reported afterwards, lost or withheld. */
export function hasTargetsResult({ state, withheld, attempts }: Call): boolean {
  return state === "succeeded" && withheld === undefined && attempts.some(({ end }) => end === "succeeded");
}

/** Whether the target has accepted it, and no completion has come. A doubtful refusal counts once an operator agrees. */
export function isAwaitingCompletion({ accepted, state }: Call): boolean {
  return accepted !== undefined && accepted.reports === undefined && !(accepted.mayBeRefused && state === "failed");
}
