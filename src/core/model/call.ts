import type { CallError } from "./errors.ts";
import type { Json, JsonObject } from "./json.ts";
import type { Preview, Truncation } from "./outcome.ts";
import type { Provenance } from "./provenance.ts";
import type { CallState } from "./states.ts";
import type { Effect } from "./tool.ts";

/** Who must sign. With no `role`, it is the requester. */
export interface Requirement {
  role?: string;
  count: number;
  signedInWithinMs?: number;
}

export interface Signature {
  by: string;
  at: number;
  /** Given by someone with access to the store and its secret, who may decide any approval. */
  operator?: true;
  signedInAt?: number;
  mac: string;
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
}

export interface Attempt {
  startedAt: number;
  endedAt?: number;
  /** "aborted" is the caller's doing, and "interrupted" a closing runtime's. */
  end?: "succeeded" | "refused" | "threw" | "timed_out" | "aborted" | "interrupted" | "lease_lapsed";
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

/** The stored record of a proposal. Times are epoch milliseconds. */
export interface Call {
  /** Sorts by creation time. */
  id: string;
  /** Counts from 1. The store's column is the truth for this and `dueAt`, since a wake-up changes them alone. */
  version: number;
  /** When background work next looks at it: a lease's end, an expiry, a retry or a question to the target. */
  dueAt?: number;
  state: CallState;
  createdAt: number;
  settledAt?: number;

  /** Empty for a principal with no tenant. */
  tenant: string;
  principal: string;
  delegate?: string;
  /** `ownerOf(principal)`. */
  owner: string;
  conversation: string;
  /** `streamOf(owner, conversation)`. */
  stream: string;
  turn: string;
  /** `nameOf(turn)`. */
  turnKey: string;
  /** The response that proposed it, and its place there. Unique with `stream` and `turnKey`. */
  response: string;
  position: number;
  providerCallId?: string;
  contexts?: string[];
  runId?: string;
  /** No later message in the conversation withdraws its hold. */
  detached?: true;

  /** The real name, or for an unknown tool the proposed one, cleaned and shortened. */
  tool: string;
  effect?: Effect;
  variant?: string;
  /** As proposed or amended. For arguments that could not be parsed, `{}`. */
  arguments: JsonObject;
  /** The validated input as JSON, where the schema's defaults or transforms made it differ. */
  input?: Json;
  /** The target as it was at the last check. */
  target?: Json;
  provenance?: Provenance;

  /** Claims by which an identical proposal finds this call. */
  intents?: string[];
  /** Claims for its business key and its caller's key. They outlive the call as tombstones. */
  keys?: string[];
  /** The claim for its resource, and its place in that resource's queue. */
  resource?: string;
  place?: string;
  /** The earlier change in its response, on the same resource, that must succeed first. */
  follows?: string;
  wakes?: Waker[];

  approval?: StoredApproval;
  /** Whose signature a held call waits for, as keys from `awaited.ts`. The store lists it under each. */
  awaited?: string[];
  /** A policy deferred it until then. */
  notBefore?: number;
  /** How often a passing fault in a check has put off its next attempt. */
  postponed?: number;
  attempts: Attempt[];
  /** When the running attempt's lease ends. `dueAt` cannot say so, since a wake-up may bring that forward. */
  leaseUntil?: number;
  doubt?: Doubt;
  /** The run that does this call's work and will settle it. No lease is held meanwhile. */
  handedTo?: string;
  /** Why an operator must look at it. */
  attention?: AttentionReason;

  output?: Json;
  truncated?: Truncation;
  withheld?: string;
  /** The tool's `trusted`, as it was when the result arrived. */
  trusted?: true | string[];
  error?: CallError;
  /** When the requester was first given the final outcome. */
  deliveredAt?: number;
  /** The model was last told that it, or the call that it repeats, is still open. */
  unreported?: true;

  repeatOf?: string;
  /** It repeats that call, unless one of these changes to its resource, open when it was proposed, succeeds first. */
  mayRepeat?: { callId: string; unless: string[] };
  replacedBy?: string;
  /** Set on the replacement that an edit made. `editors` holds everyone who edited it or a forerunner. */
  edit?: { of: string; editors: string[] };
  /** Set on a compensating call. */
  undoes?: string;
  compensation?: Compensation;

  /** The length and last hash of its audit chain. */
  audit: { count: number; head: string };
  /** Its payloads were erased on request. */
  erased?: true;
}
