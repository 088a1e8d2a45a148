import type { CallError } from "./errors.ts";
import type { Json } from "./json.ts";
import type { Mend } from "./mend.ts";
import type { CallState } from "./states.ts";

/** What an event in a call's chain records. */
export type CallEventType =
  | "queued"
  | "repeated"
  | "denied"
  | "held"
  | "deferred"
  | "paused"
  | "reminded"
  | "escalated"
  | "signed"
  | "approved"
  | "rejected"
  | "edited"
  | "expired"
  | "cancelled"
  | "started"
  | "retrying"
  | "succeeded"
  | "failed"
  | "accepted"
  | "errored"
  | "unknown"
  | "reconciled"
  | "resolved"
  | "charged"
  | "late_result"
  | "handed_off"
  | "compensation";

/** The steps of admission, in order. */
export type CheckName = "tool" | "structure" | "semantics" | "authorisation" | "key" | "state" | "rate";

/** The payload of an event in a call's chain. Text in it is already cleared of secrets. */
export interface CallEventDetails {
  /** The call's state after the event. */
  state: CallState;
  /** In the first event of a chain. */
  proposal?: {
    tool: string;
    arguments: Json;
    mended?: Mend[];
    principal: string;
    delegate?: string;
    client?: string;
    conversation: string;
    turn: string;
  };
  /** The checks that were passed on the way to this event, and the one that stopped the call. */
  passed?: CheckName[];
  failedCheck?: CheckName | "approval";
  /** What the host's policy said, each time that it was asked. */
  policy?: { decision: string; reason?: string }[];
  /** The rules that this was decided under, where they come from a config file. */
  revision?: string;
  /** The person who decided, and whether as an operator with access to the store. */
  by?: string;
  operator?: true;
  /** In whose place they decided, and under which cover. */
  for?: string;
  cover?: string;
  /** The step of a chain that was waiting. */
  step?: number;
  /** The grants that lifted the requester's hold, or the one that was made with a signature. */
  grants?: string[];
  /** What the event took from budgets or gave back. */
  budgets?: { name: string; amount: string; change: "charged" | "returned" | "restored"; over?: true }[];
  /** The pause that refused the call or made it wait. */
  pause?: string;
  reason?: string;
  /** The approval's digest, or a succeeded call's output's. */
  digest?: string;
  attempt?: number;
  /** What `reconcile` answered, an operator chose, or a compensation came to. */
  answer?: string;
  /** The call that this one repeats, waits for, is replaced by or is compensated by. */
  callId?: string;
  error?: CallError;
  /** The internal cause, for the operator. */
  cause?: string;
}
