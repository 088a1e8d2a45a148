import type { Alteration } from "./alteration.ts";
import type { AwaitingReason, Requirement, RequirementProgress } from "./approval-rule.ts";
import type { BudgetView } from "./budget.ts";
import type { Attempt, AttentionReason, Compensation } from "./call.ts";
import type { Codec, ToolChoice } from "./codec.ts";
import type { Cover, CoverRequest } from "./cover.ts";
import type { CallError, ErrorCode } from "./errors.ts";
import type { Attachment, FileData, FileInfo } from "./file.ts";
import type { Grant, GrantOffer, Remember } from "./grant.ts";
import type { UntrustedText } from "./journal.ts";
import type { Json } from "./json.ts";
import type { Outcome, Preview } from "./outcome.ts";
import type { Pause, PauseRequest } from "./pause.ts";
import type { CallState } from "./states.ts";
import type { SearchWord } from "./store.ts";
import type { Effect, Proposal } from "./tool.ts";

/** What the host states about a sign-in. None of it may come from model output. */
export interface ActorOptions {
  /** The signed-in principal acts for this one. Calls run as, and belong to, this one; both are recorded. */
  onBehalfOf?: string;
  /** When the person last proved who they are, for rules with `signedInWithinMs`. */
  signedInAt?: Date | number;
  /** The API key or OAuth client that the request came through. It is recorded with each call. */
  client?: string;
}

export interface TurnOptions {
  conversation: string;
  /** Opening an id again continues that turn. Default: a new turn. */
  id?: string;
  /** What the user wrote, and only that: provenance trusts it. */
  prompt?: string;
  /** Third-party text that the model will also see, such as retrieved documents. */
  untrusted?: readonly (string | UntrustedText)[];
  /** Files that the model will also see, within `limits.fileBytes` together. They are untrusted. */
  attachments?: readonly Attachment[];
  /** Where the user is, such as a page or a step. It selects the tools that have `contexts`. */
  context?: string | readonly string[];
  /** An allow-list of tool names. */
  tools?: readonly string[];
  /** For callers with no turns of their own: an identical change replays for this long after its result was given. */
  replayWindowMs?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** The caller's own idempotency key. Changes with different keys are different intents, however alike. */
  key?: string;
}

export interface HandleOptions {
  signal?: AbortSignal;
  /** With "return", calls to tools that the runtime does not have come back in `unhandled`, for the host to answer. */
  unregistered?: "refuse" | "return";
}

export interface Handled<Message> {
  /** The model's own messages, then one result for every call that is not in `unhandled`. */
  messages: Message[];
  /** With `unhandled` calls, the results' files, to append after your own results. Otherwise `messages` has them. */
  fileMessages?: Message[];
  outcomes: Outcome[];
  unhandled: (Proposal & { id: string })[];
  text: string;
}

/** One user message in a conversation, and all that the model does in reply. */
export interface Turn {
  readonly id: string;
  readonly conversation: string;
  /** The conversation's tools in a provider's format. The list is fixed at first use, and only discovery adds to it. */
  tools<WireTool>(codec: Codec<WireTool, never>): Promise<WireTool[]>;
  /** A provider's `tool_choice`, with the tool's name as it is on the wire. */
  toolChoice<WireChoice>(codec: Codec<unknown, never, unknown, WireChoice>, choice: ToolChoice): WireChoice;
  /** Takes a response, or the client's stream of events, through the pipeline. One with no calls ends the turn. */
  handle<Response, Message>(
    codec: Codec<unknown, Response, Message>,
    response: NoInfer<Response>,
    options?: HandleOptions,
  ): Promise<Handled<Message>>;
  call(proposal: Proposal, options?: CallOptions): Promise<Outcome>;
  /** Messages that report, once, the calls that have settled since the model was told that they were open. */
  updates<Message>(codec: Codec<unknown, never, Message>): Promise<Message[]>;
  /** Cancels what earlier turns left waiting for the requester alone, unless this turn proposed it again. */
  end(): Promise<void>;
}

/** A call that awaits a decision. Times are ISO 8601. */
export interface Approval {
  id: string;
  /** Quote it to `approve`: it names exactly what was shown. */
  digest: string;
  preview: Preview;
  expiresAt: string;
  requestedAt: string;
  callId: string;
  tool: string;
  requester: string;
  delegate?: string;
  tenant?: string;
  conversation: string;
  /** Who must sign. With neither `role` nor `people`, it is the requester. */
  requirements: Requirement[];
  /** How each of `requirements` stands. */
  progress: RequirementProgress[];
  /** In a chain, the step that waits and how many there are. */
  step?: number;
  steps?: number;
  signedBy: string[];
  signatures: { by: string; for?: string; at: string; operator?: true }[];
  /** Who had signed before the call was held again, such as for a budget that it no longer fits. */
  approvedBefore?: string[];
  /** Present if the requester may approve with `remember`. */
  remember?: GrantOffer;
  /** In `approvals` and `inspect`: it awaits this person's signature, which they would give `for` someone they cover. */
  yourTurn?: { for?: string };
}

export type Decision<Extra = unknown> = ({ accepted: true } & Extra) | { accepted: false; error: CallError };

/** An operator's answer to a call that needs attention. `applied` also settles a change that waits in a restored store. */
export type Resolution = {
  reason?: string;
  /** How many attempts the operator saw. If the call has been sent again since, the answer is refused. */
  attempts?: number;
} & (
  | { action: "applied"; output?: unknown }
  /** It did not happen, and no attempt can still land. The call fails and its key is released. */
  | { action: "absent" }
  | { action: "resend" }
  /** It happened and is to be taken back through the tool's `undo`. Also retries a failed compensation. */
  | { action: "compensate"; output?: unknown }
  /** Clears a failed compensation or a late result that was dealt with elsewhere. */
  | { action: "dismiss" }
);

/** A stored call, with secrets removed. Times are ISO 8601, except in `attempts`. */
export interface CallView {
  id: string;
  tool: string;
  effect?: Effect;
  variant?: string;
  state: CallState;
  principal: string;
  delegate?: string;
  client?: string;
  tenant?: string;
  conversation: string;
  turn: string;
  runId?: string;
  arguments: Json;
  createdAt: string;
  settledAt?: string;
  output?: Json;
  files?: FileInfo[];
  altered?: Alteration[];
  error?: CallError;
  approval?: Approval;
  idempotencyKey?: string;
  /** Each attempt's `detail`, and `lastAnswer` from the target, are given to operators only. */
  attempts: Attempt[];
  lastAnswer?: string;
  /** The target's words, if it answered with an error that leaves open what it did. Untrusted. */
  answer?: string;
  /** The target took it on under this reference, and has until then to complete it. */
  accepted?: { reference: string; until: string };
  /** Why an unknown call was not sent again. */
  resendRefusal?: CallError;
  /** The change that a queued call waits for. */
  waitsFor?: { tool: string; callId?: string };
  /** The pause that it waits behind. */
  pausedBy?: { id: string; reason?: string };
  /** The grants that spared its requester the question. */
  grants?: string[];
  /** The operator who said that it had happened, although this store never sent it. That is no approval. */
  appliedBy?: string;
  attention?: AttentionReason;
  repeatOf?: string;
  replacedBy?: string;
  undoes?: string;
  compensation?: Compensation;
}

export interface CallFilter {
  tool?: string;
  states?: readonly CallState[];
  code?: ErrorCode;
  needsAttention?: boolean;
  /** @internal Only calls that the search index has under all of these. */
  words?: readonly SearchWord[];
  from?: Date;
  before?: Date;
  /** The id of the last call of the page before. */
  cursor?: string;
  /** Default 50, at most 1,000. */
  limit?: number;
}

/** What both a signed-in principal and an operator can do to stored calls. */
export interface Decider {
  /** Those that this person may decide now, oldest first. Default limit 200, at most 1,000. */
  approvals(page?: { cursor?: string; limit?: number }): Promise<Approval[]>;
  /** With `remember`, the requester also makes a grant. If that is refused, nothing is signed. */
  approve(approvalId: string, seen: { digest: string; remember?: Remember }): Promise<Decision<{ grant?: Grant }>>;
  /** One decision for each, in order. At most 1,000. */
  approveAll(seen: readonly { id: string; digest: string }[]): Promise<Decision[]>;
  /** With `digest`, it is refused if the approval is no longer the one that was shown. */
  reject(approvalId: string, why?: { reason?: string; digest?: string }): Promise<Decision>;
  /** Withdraws a call that has not been sent. Takes a call's id or an approval's. */
  cancel(id: string, why?: { reason?: string }): Promise<Decision>;
  /** For operators only. */
  resolve(callId: string, resolution: Resolution): Promise<Decision>;
  /** Newest first. A principal sees their own; a holder of the operator role, their tenant's. */
  calls(filter?: CallFilter): Promise<CallView[]>;
  /** Takes a call's id or an approval's. Approvers also see the calls that they may decide or have signed. */
  inspect(id: string): Promise<CallView | undefined>;

  /** Those in force, newest first. A principal sees their own; a holder of the operator role, their tenant's. */
  grants(): Promise<Grant[]>;
  revokeGrant(id: string): Promise<Decision>;
  /** Lets `by` sign in this person's place. Both are recorded with each signature. */
  cover(request: CoverRequest): Promise<Decision<Cover>>;
  /** Those for and by this person that have not ended; for an operator, their tenant's. */
  covers(): Promise<Cover[]>;
  endCover(id: string): Promise<Decision>;
  /** For operators only. It throws if it is refused. */
  pause(request?: PauseRequest): Promise<Pause>;
  resume(pauseId: string): Promise<Decision>;
  /** Those in force that may stop this person's calls. */
  pauses(): Promise<Pause[]>;
  /** Use against each limit: this person's own, or for an operator their tenant's. */
  budgets(): Promise<BudgetView[]>;
  /** The files in a call's result, with their content. Empty unless this person may see that result. */
  files(callId: string): Promise<FileData[]>;
}

/** The runtime as one signed-in principal may use it. */
export interface CallActor extends Decider {
  turn(options: TurnOptions): Turn;
  /** Replaces a held call with a new proposal. If that fails a check, the held call stays as it was. */
  edit(approvalId: string, change: { arguments: unknown; digest?: string }): Promise<Decision<{ outcome: Outcome }>>;
  /** The final outcome of one's own call, or the current one when time is up (default 30 s). */
  wait(callId: string, options?: { timeoutMs?: number; signal?: AbortSignal }): Promise<Outcome>;
  /** Compensates one's own succeeded change with a new call. Asked again, it gives that same call unless it failed. */
  undo(callId: string): Promise<Outcome>;
  searchTools(
    query: string,
    options?: { limit?: number; context?: string | readonly string[] },
  ): Promise<{ name: string; description: string }[]>;
}

/** What `runtime.on` reports, for transitions made by this process. */
export interface RuntimeEvents {
  held: { call: CallView; approval: Approval };
  /** It is the turn of an approval's next signers, or they are to be reminded. */
  awaiting: { call: CallView; approval: Approval; why: AwaitingReason };
  settled: { call: CallView; outcome: Outcome };
  unknown: { call: CallView };
  /** A call needs an operator. */
  attention: { call: CallView };
  /** Background work failed and will be tried again, or a listener threw. */
  error: unknown;
}
