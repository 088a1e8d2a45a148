import type { CheckLog } from "../checks/check-log.ts";
import type { JournalBuffer } from "../ledger/journal-buffer.ts";
import type { Move, Step } from "../ledger/ledger.ts";
import type { Call, RepeatHints } from "../model/call.ts";
import type { Credentials } from "../model/tool.ts";
import type { Candidate } from "../tools/candidate.ts";

/** The requester, while they wait in this process to be given a call's outcome. */
export interface Caller {
  signal?: AbortSignal;
  attachment?: unknown;
  journal?: JournalBuffer;
  hints?: RepeatHints;
  listening?: () => boolean;
  /** The outcome will be given only when the other calls of its response have theirs. */
  awaitsOthers?: true;
}

/** Whether an outcome that is given now will reach the requester. */
export function isListening(caller: Caller | undefined): boolean {
  return caller !== undefined && !caller.signal?.aborted && (caller.listening?.() ?? true);
}

/** A call to take through the pipeline: one that is not stored yet, is queued, or is ready for an attempt. */
export interface Request {
  call: Call;
  log: CheckLog;
  /** The checks that need nothing but the proposal. */
  candidate(): Promise<Candidate>;
  caller?: Caller;
  /** For an edit: the held call and the step that ends it, in the same commit. A refusal is then thrown, not stored. */
  replaces?: Move;
}

/** All that an attempt is made with. None of it is stored. */
export interface Launch {
  candidate: Candidate;
  target: unknown;
  credentials: Credentials;
}

/** What the checks came to. It holds only if nothing that it was decided on has moved. */
export interface Plan {
  step: Step;
  /** Given when the step records an attempt, which is then to be made. */
  launch?: Launch;
  /** Given for a read that nothing holds up. It runs first, and is recorded only once, with its result. */
  read?: Launch;
  /** The rate limit that the commit counts the call against. */
  rateLimit?: { calls: number; perMs: number };
}

/** Turns a request into a plan, as often as it loses a race. It holds this process's places until released. */
export interface Planner {
  /** A refusal becomes a plan too, except for an edit. */
  plan(call: Call): Promise<Plan>;
  /** The plan is stored, so the next proposal for the resource may be judged. */
  committed(): void;
  release(): void;
}
