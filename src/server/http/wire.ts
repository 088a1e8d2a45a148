/**
 * The JSON that the HTTP API takes and gives. Types only. Times are ISO 8601 unless a field says otherwise.
 * Paths are relative to the console's own address. A POST has `content-type: application/json` and, from a page that
 * signed in with a cookie, `x-csrf-token: Session.csrfToken`. Any status but 2xx carries a `Problem`.
 */

import type { RowField } from "../../core/audit/rows.ts";
import type { Approval, CallView, Decision, Resolution } from "../../core/model/api.ts";
import type { BudgetPreview, BudgetView } from "../../core/model/budget.ts";
import type { Cover } from "../../core/model/cover.ts";
import type { CallError, ErrorCode, Issue } from "../../core/model/errors.ts";
import type { Grant, Remember } from "../../core/model/grant.ts";
import type { Json, JsonSchema } from "../../core/model/json.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { Pause, PauseRequest } from "../../core/model/pause.ts";
import type { CallState } from "../../core/model/states.ts";
import type { Translations } from "../../core/model/text/language.ts";
import type { DisplayNames, Phrase } from "../../core/model/text/reader.ts";
import type { ToolWording } from "../../core/model/text/wording.ts";
import type { Effect } from "../../core/model/tool.ts";
import type { Trace } from "../../quality/trace/trace.ts";
import type { Act } from "../../reporting/acts.ts";
import type { Batch } from "../../reporting/batches.ts";
import type { Overview } from "../../reporting/overview.ts";
import type { Run, RunEvent, RunFilter, Runnable, RunRequest, RunSummary } from "../../runs/api.ts";
import type { DefinitionChange } from "../../sources/mcp/pins.ts";

export type { FileInfo } from "../../core/model/file.ts";
export type { Preview } from "../../core/model/outcome.ts";
export type { ValueOrigin } from "../../core/model/provenance.ts";
export type { TraceCall, TraceEvent, TraceStep, TraceTurn } from "../../quality/trace/trace.ts";
export type { Figures, Overview } from "../../reporting/overview.ts";
export type { RunStatus, RunStep, RunWait } from "../../runs/api.ts";
export type {
  Act,
  Approval,
  Batch,
  BudgetView,
  CallState,
  CallView,
  Cover,
  DefinitionChange,
  Effect,
  ErrorCode,
  Grant,
  Json,
  Outcome,
  Pause,
  PauseRequest,
  Remember,
  Resolution,
  Run,
  RunEvent,
  Runnable,
  RunSummary,
  Trace,
};

/** Each route, with what it takes (`query`, `body`) and gives (`reply`, or `events` as server-sent events). */
export interface Routes {
  "GET api/session": { reply: Session };
  "POST api/session/sign-out": { reply: Accepted };
  /** Only where `Session.people` is given. The reply has a new `csrfToken`. */
  "POST api/session/switch": { body: { principal: string }; reply: Session };

  /** Oldest first. `view=decide` (the default): those one may decide. `view=requested`: one's own held calls. */
  "GET api/approvals": { query: PageQuery & { view?: "decide" | "requested" }; reply: Page<ApprovalDetail> };
  /** Also after it was decided: `call.state` then says what became of it. */
  "GET api/approvals/:id": { reply: ApprovalDetail };
  /** A stale digest gets 409 `CONFLICT`; a rule that wants a recent sign-in, 403 `FORBIDDEN`. */
  "POST api/approvals/:id/approve": {
    body: { digest: string; remember?: Remember };
    reply: Accepted & { grant?: Grant };
  };
  /** The oldest 200 that one may decide, with like ones together. A flagged one has a warning to be read by itself. */
  "GET api/approvals/batches": { reply: Listed<Batch<BatchItem>> & { hasMore: boolean } };
  /** One decision for each, in order. */
  "POST api/approvals/approve": {
    body: { approvals: { id: string; digest: string }[] };
    reply: { decisions: Decision[] };
  };
  "POST api/approvals/:id/reject": { body: { reason?: string }; reply: Accepted };
  "POST api/approvals/:id/edit": { body: { arguments: Json; digest: string }; reply: Accepted & { outcome: Outcome } };

  /** These four lists hold one's own, or for an operator the tenant's. */
  "GET api/grants": { reply: Listed<Grant & { wording?: ToolWording }> };
  "GET api/covers": { reply: Listed<Cover> };
  "GET api/pauses": { reply: Listed<Pause> };
  "GET api/budgets": { reply: Listed<BudgetView> };
  "POST api/grants/:id/revoke": { reply: Accepted };
  /** `for` needs `can.operate`. */
  "POST api/covers": { body: { by: string; for?: string; from?: string; until: string }; reply: Accepted & Cover };
  "POST api/covers/:id/end": { reply: Accepted };
  /** Needs `can.operate`. It stops one's own tenant's calls. */
  "POST api/pauses": { body: PauseRequest; reply: Pause };
  /** Needs `can.operate`. A pause with no `tenant` needs `can.administer`. */
  "POST api/pauses/:id/resume": { reply: Accepted };

  /** Newest first. One's own, or for an operator the tenant's. */
  "GET api/calls": { query: CallsQuery & PageQuery; reply: Page<CallView> & Listed<CallView> };
  /** A download; link to it. At most 100,000 rows. */
  "GET api/calls.csv": { query: CallsQuery };
  "GET api/calls/:id": { reply: CallDetail };
  /** The content of one of a call's `files`; link to it. */
  "GET api/calls/:id/files/:file": { query: Record<string, never> };
  "GET api/calls/:id/trace": { reply: Trace & { people: Person[] } };
  "GET api/calls/:id/outcome": { query: { waitMs?: number }; reply: Outcome };
  "POST api/calls/:id/cancel": { body: { reason?: string }; reply: Accepted };
  "POST api/calls/:id/undo": { reply: Outcome };
  /** Needs `can.operate`. */
  "POST api/calls/:id/resolve": { body: Resolution; reply: Accepted };
  /** Needs `can.operate`. */
  "GET api/attention": { query: PageQuery; reply: Attention };
  /** Needs `can.administer`. */
  "POST api/definitions/accept": { body: { tool: string; digest: string }; reply: Accepted };

  /** Needs `can.administer`. */
  "GET api/audit": { reply: AuditStatus };
  /** Needs `can.administer`. Reads the whole ledger. */
  "POST api/audit/verify": { reply: AuditVerdict };
  /** Needs `can.operate`. The default is the last 24 hours. The period is widened to whole five minutes. */
  "GET api/overview": {
    query: { from?: string; before?: string; withinMs?: number; tool?: string; timeZone?: string };
    reply: Overview;
  };
  /** As oneself; an operator may give `role` (empty for someone with none). */
  "GET api/catalogue": { query: { role?: string; context?: string }; reply: Catalogue };
  /** Who would have to sign this call of one's own. Nothing is stored or run. */
  "POST api/catalogue/try": { body: { name: string; arguments: Json }; reply: Trial };

  "GET api/agents": { reply: { agents: Runnable[]; workflows: Runnable[] } };
  /**
   * Answers when the run ends or waits. With `accept: text/event-stream` it streams until then, or with `follow` to the
   * end. An event's name is its `type` and its id its `cursor`. A stream that breaks off ends with a "problem" event.
   */
  "POST api/runs": { body: RunRequest & { name: string; follow?: boolean }; reply: Run; events: RunEvent };
  /** Newest first. One's own, or for an operator the tenant's. */
  "GET api/runs": { query: RunFilter; reply: Page<RunSummary> };
  "GET api/runs/:id": { reply: Run };
  /** From the start, or from `after` or the `Last-Event-ID` header. */
  "GET api/runs/:id/events": { query: { after?: string; follow?: boolean }; events: RunEvent };
  "POST api/runs/:id/events": { body: { name: string; payload?: Json; id?: string }; reply: Accepted };
  "GET api/runs/:id/trace": { reply: Trace & { people: Person[] } };
  "POST api/runs/:id/cancel": { body: { reason?: string }; reply: Accepted };
  /** One's own conversation, turn by turn: enough to redraw a chat. */
  "GET api/conversations/:id/trace": { reply: Trace };

  "GET api/connections": { reply: { items: Connection[] } };
  "POST api/connections/:source/remove": { reply: Accepted };

  "GET api/events": { events: LiveEvent };
}

export interface Problem {
  error: {
    code: ErrorCode | "UNAUTHENTICATED" | "NOT_FOUND" | "TOO_LARGE";
    message: string;
    phrase?: Phrase;
    issues?: Issue[];
    retryAfterMs?: number;
  };
}

export interface Accepted {
  accepted: true;
}

export interface PageQuery {
  cursor?: string;
  /** Default 50, at most 200. */
  limit?: number;
}

/** A search may give a short or empty page that still has `nextCursor`. */
export interface Page<Item> {
  items: Item[];
  nextCursor?: string;
}

/** `people` gives the names of those whom the items mention by id. */
export interface Listed<Item> {
  items: Item[];
  people: Person[];
}

/** A flagged one has a warning to be read by itself. `amounts` are its own part of its batch's totals. */
export type BatchItem = Approval & { isFlagged: boolean; amounts: Batch["totals"] };

export interface CallDetail extends CallView {
  /** Oldest first. Signatures are in `approval`. */
  acts: Act[];
  people: Person[];
  /** For its requester: the call waits until they have followed this link. */
  connect?: { source: string; url: string };
  /** The stored call differs from its own audit chain in this. */
  mismatch?: RowField;
  canUndo: boolean;
  /** Its tool's title and labels. */
  wording?: ToolWording;
}

/** One's own account at a source. */
export interface Connection {
  source: string;
  label: string;
  /** "unused": its source has gone, or is no longer open to this user. */
  state: "connected" | "expired" | "none" | "unused";
  scopes: string[];
  connectedAt?: string;
  /** Navigate to it. The browser comes back to `#/connections?source=…&result=…`, with a `ConnectResult`. */
  connectUrl?: string;
  /** Approved calls that wait for it. */
  waitingCalls: number;
}

export type ConnectResult = "connected" | "signed-out" | "other-user" | "stale" | "denied" | "failed" | "unknown";

export interface Person {
  id: string;
  /** The principal's `attributes.name`, or else the id. */
  name: string;
  /** That name by language, where it was given so. */
  names?: Translations;
}

/** Always 200. A failed sign-in returns to `#/sign-in?error=…`: "link", "person" or "provider". */
export interface Session {
  user:
    | (Person & {
        tenant?: string;
        roles: string[];
        signedInAt?: string;
        /** `operate`: the tenant's calls. `administer`: also what belongs to the whole server. */
        can: { approve: boolean; operate: boolean; administer: boolean; signOut: boolean };
      })
    | null;
  csrfToken?: string;
  /** Navigate to `url`, adding `&next=` and the encoded hash route, and `&fresh=1` to force a new sign-in. */
  providers: { label: string; url: string }[];
  /** The people one may switch between, in a demonstration. */
  people?: (Person & { roles: string[] })[];
  /** Whether the host added routes under `api/extra/`, as the demonstration does. */
  extra: boolean;
  /** A demonstration keeps its store in memory, so no command can make a sign-in link for it. */
  isDemo?: boolean;
  /** Whether the user has, or may make, connections to other systems. */
  connections?: boolean;
}

export interface ApprovalDetail extends Approval {
  call: CallDetail;
  /** For an edit's replacement: the arguments that it replaced. */
  edited?: { by: Person; callId: string; before: Json };
  /** A like call by this requester that was rejected before. `act` is given to those who may see that call. */
  rejectedBefore?: { callId: string; at: string; act?: Act; by?: Person };
  /** Names for the requester, the delegate, the signers and the people who are to sign, by id. */
  names: Record<string, string>;
  /** Names in every language for its people, roles and tools, as `renderApproval` takes them. */
  displayNames: DisplayNames;
  /** What the requester wrote in that turn. */
  said?: string;
  /** The tool, where this server has it. `inputSchema` labels the arguments and shapes the edit form. */
  about?: { description: string; effect: Effect; inputSchema: JsonSchema; canUndo: boolean };
  /** While the call is held: how the budgets in its preview stand now. No signature covers this. */
  budgetsNow?: BudgetPreview[];
  /** Signatures still missing, at any step. With neither `role` nor `people`, the requester's. */
  awaiting: { role?: string; people?: string[]; count: number; step?: number }[];
  can: { decide: boolean; cancel: boolean };
}

export interface CallsQuery {
  /** A call's or approval's id, or text in the tool's name or title, the principal, conversation or arguments. */
  q?: string;
  tool?: string;
  /** Comma-separated `CallState`s. */
  states?: string;
  code?: ErrorCode;
  from?: string;
  before?: string;
  /** In place of `from`: the same period as the overview's. */
  withinMs?: number;
}

export interface AttentionItem {
  /** The evidence is in `attention`, `attempts`, `lastAnswer`, `idempotencyKey` and `compensation`. */
  call: CallDetail;
  requester: Person;
  actions: Resolution["action"][];
  /** Given where an operator may state the result: its schema, and the fields of it that the tool's `undo` reads. */
  result?: { schema?: JsonSchema; undoReads: string[] };
}

export interface Attention extends Page<AttentionItem> {
  /** Empty without `can.administer`. */
  definitions: DefinitionChange[];
}

export interface AuditStatus {
  events: number;
  unsealed: number;
  checkpoints: number;
  lastSealedAt?: string;
}

export interface AuditVerdict {
  intact: boolean;
  events: number;
  checkpoints: number;
  problems: string[];
}

export interface CatalogueTool {
  name: string;
  description: string;
  effect: Effect;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  wording: ToolWording;
  rules: {
    /** "computed" is a function of the call, or a rule that only `signers` can state: a chain, or named people. */
    approval: "never" | "self" | "if-influenced" | "computed" | { role: string; count: number };
    signers?: Approval["requirements"];
    remember: boolean;
    roles: string[];
    contexts: string[];
    requires: string[];
    sinks: string[];
    trusted: boolean | string[];
    irreversible: boolean;
    idempotent: boolean;
    /** The functions that the tool gives. */
    has: ("validate" | "load" | "authorize" | "check" | "preview" | "key" | "resource" | "reconcile" | "undo")[];
    timeoutMs?: number;
    rateLimit?: { calls: number; perMs: number };
    variants: string[];
  };
  /** The agents whose models are offered it. Absent for someone who may run no agent or workflow. */
  agents?: string[];
  /** For operators. */
  findings: Finding[];
}

export type Trial = { requirements: Approval["requirements"]; people: Person[] } | { error: CallError };

export interface Finding {
  rule: string;
  severity: "error" | "warning";
  message: string;
  why: string;
  fix: string;
}

export interface Catalogue {
  /** Roles worth choosing between. Empty unless one is an operator. */
  roles: string[];
  roleNames: DisplayNames["roles"];
  tools: CatalogueTool[];
  /** For operators: tools that the chosen role is not offered, and findings on the list as a whole. */
  hidden: string[];
  findings: Finding[];
}

/**
 * The event's name is its `type`, and its data the whole object. Nothing is replayed: read lists again on "ready".
 * Each person gets only what they may read.
 */
export type LiveEvent =
  { type: "ready" } | { type: "call"; call: CallView } | { type: "run"; run: RunSummary } | { type: "definitions" };
