import type { Alteration } from "../core/model/alteration.ts";
import type { Decision } from "../core/model/api.ts";
import type { ModelErrorKind, Usage } from "../core/model/codec.ts";
import type { ErrorCode } from "../core/model/errors.ts";
import type { Attachment, FileInfo } from "../core/model/file.ts";
import type { UntrustedText } from "../core/model/journal.ts";
import type { Json, JsonSchema } from "../core/model/json.ts";
import type { Outcome } from "../core/model/outcome.ts";
import type { Phrase, Told } from "../core/model/text/reader.ts";

export type RunKind = "agent" | "workflow";

/** `run` never resolves with "running" unless the runtime is closing. */
export type RunStatus = "running" | "waiting" | "completed" | "stopped" | "failed";

/** Why a run is not running. */
export type RunReason =
  | "finished"
  | "waiting"
  | "step_limit"
  | "call_limit"
  | "token_limit"
  | "cost_limit"
  | "time_limit"
  | "loop"
  | "refusals"
  | "cancelled"
  /** A new message came while it waited. */
  | "superseded"
  | "model_refused"
  | "model_truncated"
  | "model_empty"
  | "model_call_in_text"
  | "context_full"
  | "model_error"
  | "step_failed"
  | "code_changed"
  | "forbidden"
  | "error";

/** One thing that a waiting run waits for. Times are ISO 8601. */
export type RunWait = { step?: string } & (
  | { type: "approval"; callId: string; approvalId: string; tool: string }
  /** A call that is queued, deferred or being worked on. */
  | { type: "call"; callId: string; tool: string }
  | { type: "unknown"; callId: string; tool: string }
  /** The compensation of this call failed. */
  | { type: "operator"; callId: string; tool: string }
  | { type: "time"; until: string }
  /** `ignored` says why the last event of that name did not fit the step's schema. */
  | { type: "event"; name: string; until?: string; ignored?: string }
  /** An earlier message in the conversation. The run counts as "running" meanwhile. */
  | { type: "run"; runId: string }
  /** A process that has its agent or workflow. After a day the run stops. */
  | { type: "definition"; since: string }
);

export interface RunError {
  code: ErrorCode;
  /** Safe to show to the user. */
  message: string;
  phrase?: Phrase;
  step?: string;
  provider?: ModelErrorKind;
  /** The cause, cleared of secrets. Given to operators only. */
  detail?: string;
}

/** A run as a list shows it. Times are ISO 8601. */
export interface RunSummary {
  /** Also the id of its turn. */
  runId: string;
  kind: RunKind;
  name: string;
  status: RunStatus;
  reason?: RunReason;
  principal: string;
  delegate?: string;
  /** The API key's name or the OAuth client that started it. */
  client?: string;
  tenant?: string;
  conversation: string;
  /** The start of the prompt. */
  title?: string;
  createdAt: string;
  finishedAt?: string;
  waitingFor: RunWait[];
  usage: Usage;
  /** Why it failed or stopped. */
  error?: RunError;
  /** For a workflow that did not finish. "partial": a change that has no `undo`, or was dismissed, stays. */
  compensation?: "running" | "complete" | "partial";
  /** The call that started it, for a workflow offered as a tool. */
  callId?: string;
}

export type StepKind = "call" | "extract" | "agent" | "sleep" | "event" | "value" | "undo";

export interface RunStep {
  name: string;
  kind: StepKind;
  status: "running" | "waiting" | "succeeded" | "failed" | "cancelled";
  tool?: string;
  callId?: string;
  startedAt: string;
  finishedAt?: string;
  output?: Json;
  error?: Told & { code: ErrorCode };
}

export interface Run extends RunSummary {
  /** What an agent last said. */
  text: string;
  /** What a workflow returned. */
  output?: Json;
  /** Where `output` held a secret or a masked value from one of the run's calls, which is not shown. */
  altered?: Alteration[];
  /** The current outcome of each call that the run proposed, in order. */
  outcomes: Outcome[];
  /** A workflow's steps, in the order that they began. */
  steps: RunStep[];
}

/** Give the last `cursor` that was read to `runEvents` to go on from there. */
export type RunEvent = { runId: string; cursor: string } & (
  | { type: "started"; kind: RunKind; name: string; conversation: string; prompt?: string; attachments?: FileInfo[] }
  /** Not stored, so only a reader in the process that asks the model gets it. The "text" that follows replaces it. */
  | { type: "delta"; text: string }
  /** The deltas since the last "text" came from an answer that broke off. */
  | { type: "retry"; attempt: number }
  | { type: "text"; text: string }
  /** `id` pairs a call with its "approval" and "result". */
  | { type: "call"; id: string; tool: string; arguments: unknown }
  | { type: "approval"; id: string; outcome: Extract<Outcome, { status: "held" }> }
  /** A "pending" or "unknown" result is followed by another when the call settles. */
  | { type: "result"; id: string; outcome: Outcome }
  | { type: "step"; step: RunStep }
  | { type: "waiting"; run: Run }
  | { type: "finished"; run: Run }
);

export interface RunRequest {
  /** Default: a new conversation. */
  conversation?: string;
  /** What the user wrote, and only that: provenance trusts it. An agent needs one. */
  prompt?: string;
  /** A workflow's input. Provenance does not trust it. */
  input?: unknown;
  /** The host's id for this request. Given again, it yields the same run. */
  id?: string;
  /** Third-party text, such as retrieved documents. An agent's model is shown it, marked as data. */
  untrusted?: readonly (string | UntrustedText)[];
  /** The user's files, within `limits.fileBytes` together. An agent's model is shown them. They are untrusted. */
  attachments?: readonly Attachment[];
  /** Selects the tools that have `contexts`. */
  context?: string | readonly string[];
}

export interface ReadEventsOptions {
  /** Read on through waits, to the end of the run. By default a "waiting" event is the last. */
  follow?: boolean;
  /** Ends the reading. The run goes on. */
  signal?: AbortSignal;
}

export interface RunFilter {
  status?: RunStatus;
  kind?: RunKind;
  name?: string;
  conversation?: string;
  /** The id of the last run of the page before. */
  cursor?: string;
  /** Default 50, at most 1,000. */
  limit?: number;
}

/** An agent or workflow that a principal may run. */
export interface Runnable {
  kind: RunKind;
  name: string;
  description?: string;
  /** The tools that an agent is held to. Absent if it is offered its user's reads. */
  tools?: readonly string[];
  model?: { provider: string; name: string };
  inputSchema?: JsonSchema;
}

/**
 * Runs, as one signed-in principal may use them. A principal sees their own; a holder of the operator role, their
 * tenant's. A request that cannot be taken throws a `Refusal`, and a run that is not theirs is one that does not exist.
 */
export interface RunActor {
  /** Runs an agent or a workflow until it finishes or waits. Aborting `signal` cancels the run. */
  run(name: string, request?: RunRequest & { signal?: AbortSignal }): Promise<Run>;
  /** Resolves as soon as the run is stored. */
  startRun(name: string, request?: RunRequest): Promise<RunSummary>;
  /** Starts a run, at the first read, and gives its events. */
  stream(name: string, request?: RunRequest & ReadEventsOptions): AsyncIterable<RunEvent>;
  /** A run's events, from its start or from `after`, in any process. */
  runEvents(runId: string, options?: ReadEventsOptions & { after?: string }): AsyncIterable<RunEvent>;
  getRun(runId: string): Promise<Run | undefined>;
  /** The finished run, or the run as it is when time is up (default 30 s). */
  waitForRun(runId: string, options?: { timeoutMs?: number; signal?: AbortSignal }): Promise<Run>;
  /** Newest first. */
  runs(filter?: RunFilter): Promise<RunSummary[]>;
  /** Stops a run and withdraws its held calls. A workflow then compensates. */
  cancelRun(runId: string, why?: { reason?: string }): Promise<Decision>;
  /** Gives a workflow an event, which is kept until a step takes it. A repeated `id` is ignored. */
  sendEvent(runId: string, event: { name: string; payload?: unknown; id?: string }): Promise<Decision>;
  runnables(): Promise<Runnable[]>;
}
