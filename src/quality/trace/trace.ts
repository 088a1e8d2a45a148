import type { Requirement } from "../../core/model/approval-rule.ts";
import type { CallEventDetails } from "../../core/model/audit-details.ts";
import type { Attempt, Compensation } from "../../core/model/call.ts";
import type { Usage } from "../../core/model/codec.ts";
import type { CallError } from "../../core/model/errors.ts";
import type { Json } from "../../core/model/json.ts";
import type { Mend } from "../../core/model/mend.ts";
import type { CallState } from "../../core/model/states.ts";
import type { Effect } from "../../core/model/tool.ts";
import type { RunSummary } from "../../runs/api.ts";

/** What happened in one or more turns of a conversation. Plain JSON, cleared of secrets. Times are ISO 8601. */
export interface Trace {
  /** Show the trace only to this principal, or to an operator of this tenant. */
  owner: { principal: string; tenant?: string };
  conversation: string;
  /** The call that was asked for, by its id or its approval's. */
  callId?: string;
  /** The run that was asked for. */
  runId?: string;
  turns: TraceTurn[];
}

export interface TraceTurn {
  id: string;
  startedAt: string;
  /** From the turn's opening to the last thing that happened in it, waits included. */
  latencyMs: number;
  prompt?: string;
  /** The sources of third-party text that the host put before the model. */
  untrusted: string[];
  offered: OfferedTool[];
  steps: TraceStep[];
  /** The sum over its steps. Absent when no response reported any. */
  usage?: Usage;
  /** The text of its last response, if that proposed no calls. */
  answer?: string;
  /** The run that it is, while that is kept. `error.detail` is for operators only. */
  run?: Pick<RunSummary, "kind" | "name" | "status" | "reason" | "error" | "compensation">;
  /** "unknown" and "waiting" say that a call or its run is still open. "settled": none is, and there is no answer. */
  state: "answered" | "settled" | "waiting" | "unknown";
}

export interface OfferedTool {
  name: string;
  variant?: string;
  discovered?: true;
}

/** One response of the model with the calls that it chose, or calls that code proposed. */
export interface TraceStep {
  at: string;
  response?: { codec: string; model?: string; stop: string; text: string; usage?: Usage; latencyMs?: number };
  calls: TraceCall[];
}

export interface TraceCall {
  id: string;
  tool: string;
  effect?: Effect;
  variant?: string;
  delegate?: string;
  client?: string;
  runId?: string;
  /** A summary: long text and long lists are cut. */
  arguments: Json;
  /** The slips that were put right to give those arguments. */
  mended?: Mend[];
  state: CallState;
  createdAt: string;
  /** From proposal to settlement. Absent while it is open. */
  latencyMs?: number;
  /** Changes only. */
  idempotencyKey?: string;
  approval?: {
    id: string;
    digest: string;
    requirements: Requirement[];
    requestedAt: string;
    expiresAt: string;
    signedBy: string[];
  };
  /** `detail`, the downstream reply, is for operators only. */
  attempts: { startedAt: string; latencyMs?: number; end?: Attempt["end"]; detail?: string }[];
  /** Its audit chain: each check, policy decision, signature and reconciliation. */
  events: TraceEvent[];
  /** A summary, like `arguments`. */
  output?: Json;
  error?: CallError;
  repeatOf?: string;
  replacedBy?: string;
  undoes?: string;
  /** How the taking back of it stands. */
  compensation?: Pick<Compensation, "state">;
  /** Its payloads were erased on request. */
  erased?: true;
}

/** `cause` is for operators only. An erased event has only `type` and `at`. */
export type TraceEvent = { type: string; at: string } & Partial<Omit<CallEventDetails, "proposal">>;
