import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Accepted } from "./accepted.ts";
import type { SecretRules } from "./alteration.ts";
import type { ApprovalRule } from "./approval-rule.ts";
import type { AnsweredError, Refusal } from "./errors.ts";
import type { Awaitable, JsonSchema } from "./json.ts";
import type { Principal } from "./principal.ts";
import type { Provenance } from "./provenance.ts";
import type { ToolWording } from "./text/wording.ts";

/** Drafts and writes are changes. */
export type Effect = "read" | "draft" | "write";

/** A Standard Schema that can give its JSON Schema, or plain JSON Schema (draft-07 or 2020-12). */
export type Schema = StandardSchemaV1 | JsonSchema;

export type InputOf<Definition extends Schema> = Definition extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Definition>
  : // biome-ignore lint/suspicious/noExplicitAny: plain JSON Schema has no static type, and its values were validated
    Record<string, any>;

/** A tool name and arguments from a model. Untrusted. */
export interface Proposal {
  /** The provider's call id. It only pairs a result with its request. */
  id?: string;
  name: string;
  /** An object, or JSON text. */
  arguments?: unknown;
}

export type Credentials = Readonly<Record<string, string>>;

export interface InputContext<Input> {
  input: Input;
  principal: Principal;
  /** The API key's name or the OAuth client that the call was made with, if any. */
  client?: string;
}

export interface TargetContext<Input, Target> extends InputContext<Input> {
  target: Target;
}

export interface ExecuteContext<Input, Target> extends TargetContext<Input, Target> {
  /** Unique to the call, and the same for all its attempts. */
  idempotencyKey: string;
  signal: AbortSignal;
  credentials: Credentials;
  callId: string;
  /** Counts from 1. A target that fences can refuse a lower number than it has seen. */
  attempt: number;
  conversation: string;
  /** The id of whoever acts for the principal, if anyone does. */
  delegate?: string;
  /** @internal What the caller attached to the proposal. Absent when the call runs after a wait. */
  attachment?: unknown;
}

export interface ReconcileContext<Input, Target> extends ExecuteContext<Input, Target> {
  /** When the last attempt was recorded, in epoch milliseconds. */
  dispatchedAt: number;
  /** How long ago that was. Unlike a sum with `Date.now()`, it is right on a node whose clock is wrong. */
  ageMs: number;
}

/** `absent` promises that no attempt has landed **and that none still can**. "Not found yet" is `unsure`. */
export type Reconciliation = { status: "applied"; output?: unknown } | { status: "absent" } | { status: "unsure" };

// biome-ignore lint/suspicious/noConfusingVoidType: a guard with no return statement must be accepted
export type Verdict = Refusal | undefined | void;

export interface RetryRule {
  /** Attempts in all, the first included. Default 3. */
  attempts?: number;
  /** The first wait, which doubles each time and is jittered. Default 100. */
  baseDelayMs?: number;
  /** The longest wait. If the target asks for more, the call fails with `retryAfterMs`. Default 5,000. */
  maxDelayMs?: number;
}

export interface ToolFields<Input, Target, Result> extends ToolWording {
  name: string;
  description: string;
  /** An allow-list: other fields never reach the model. */
  output?: Schema;
  /** Only holders of one of these roles are offered the tool or may call it. */
  roles?: readonly string[];
  /** The tool exists only in turns with one of these contexts, such as a page or a step. */
  contexts?: readonly string[];
  /** Rules on the arguments alone. */
  validate?: (context: InputContext<Input>) => Awaitable<Verdict>;
  /** The business idempotency key: unique in its tenant and tool, across turns, conversations and people. */
  key?: (context: InputContext<Input>) => Awaitable<string | undefined>;
  /** The record that is touched. Changes to one resource never overlap, in any process. */
  resource?: (context: InputContext<Input>) => Awaitable<string | undefined>;
  /** Fetches the target. `undefined` or `null` gets the same answer as a forbidden target. */
  load?: (context: InputContext<Input>) => Awaitable<Target | Refusal | null | undefined>;
  /** May this principal do this to this target? Only `true` allows. */
  authorize?: (context: TargetContext<Input, Target>) => Awaitable<boolean | Refusal | undefined>;
  /** Does the target's present state allow it? */
  check?: (context: TargetContext<Input, Target>) => Awaitable<Verdict>;
  /** What the approver sees of the target. It is signed: if it differs at execution, nothing runs. */
  preview?: (context: TargetContext<Input, Target>) => unknown;
  approval?:
    | ApprovalRule
    | ((context: TargetContext<Input, Target> & { provenance: Provenance }) => Awaitable<ApprovalRule>);
  /** Its requester may stop being asked, by approving with `remember`. */
  remember?: boolean;
  /** Tools that must have succeeded earlier in the conversation. */
  requires?: readonly string[];
  execute: (context: ExecuteContext<Input, Target>) => Awaitable<Result | Refusal | AnsweredError | Accepted>;
  /** Default 30,000. A change that outlasts it is `unknown`. */
  timeoutMs?: number;
  /**
   * Whether the target deduplicates on `idempotencyKey`, and for how long (default 24 hours). `conditional` adds that
   * it refuses a request made on stale state, so a resend need not pass `check` and the signed preview again.
   */
  idempotent?: boolean | { windowMs?: number; conditional?: boolean };
  /** What an identical proposal means: "run" takes each as new (a click), and "ask" asks the requester (a refund). */
  repeats?: "run" | "ask";
  /** Asks the target what became of a change whose outcome is unknown. */
  reconcile?: (context: ReconcileContext<Input, Target>) => Awaitable<Reconciliation>;
  /** The proposal that compensates. `output` is the saved result, as JSON. */
  undo?: (context: TargetContext<Input, Target> & { output: Result }) => Awaitable<Proposal>;
  retry?: RetryRule;
  /** Calls of this tool that one process runs at once. */
  concurrency?: number;
  /** `true`, or the dotted paths of the output fields that no third party can write. */
  trusted?: boolean | readonly string[];
  /** Dotted paths of the arguments that choose a destination or target. */
  sinks?: readonly string[];
  irreversible?: boolean;
  /** Change it when behaviour changes: approvals given for another version no longer count. */
  version?: string | number;
  /** @internal The `version` that a source gave it when approvals in a format 1 store were signed. */
  formatOneVersion?: string;
  /** Calls that one principal may make in a period, across all processes. */
  rateLimit?: { calls: number; perMs: number };
  /** Descriptions under A/B test, by variant name. Each conversation is assigned one. */
  variants?: Readonly<Record<string, string>>;
  /** Always listed under discovery. */
  pinned?: boolean;
  /** "keep" leaves in a result all secrets but the attempt's credentials. */
  secrets?: SecretRules;
  /** Reduces the HTML in a result to its text and links. */
  html?: "text";
  /** Overrides the runtime's `limits.resultBytes` for this tool. */
  resultBytes?: number;
  /** A numeric argument that a JavaScript number would round arrives as a string. Default: only with format "int64". */
  longNumbers?: boolean;
  /** The source that it comes from, by which it can be paused. */
  source?: string;
  /** @internal Names the very upstream. Tools of one name and different bindings never run or repeat each other's calls. */
  binding?: string;
  /** Lint rules to silence for this tool, each with its reason. */
  lint?: Readonly<Record<string, string>>;
}

/** What each effect must write out. */
export type EffectFields =
  | { effect: "read" }
  | { effect: "draft"; authorize: unknown }
  | { effect: "write"; authorize: unknown; approval: unknown };

export type ToolDefinition<InputSchema extends Schema, Target, Result> = { input: InputSchema } & ToolFields<
  InputOf<InputSchema>,
  Target,
  Result
> &
  EffectFields;

/** What `defineTool` returns. Spread one into `defineTool` to make a variation of it. */
// biome-ignore lint/suspicious/noExplicitAny: a list of tools holds many input, target and result types
export interface Tool<InputSchema extends Schema = any, Target = any, Result = any>
  extends ToolFields<InputOf<InputSchema>, Target, Result> {
  effect: Effect;
  input: InputSchema;
}

/** A tool as a model is told of it. */
export interface ToolSpec {
  /** Valid for every provider: the tool's own name, or a stable alias of it. */
  name: string;
  description: string;
  inputSchema: JsonSchema;
  /** Added after the conversation began. A codec adds it without rewriting the prefix where the provider has a way. */
  discovered?: boolean;
}
