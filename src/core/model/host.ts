import type { ApprovalRule } from "./approval-rule.ts";
import type { Budget } from "./budget.ts";
import type { Awaitable } from "./json.ts";
import type { Principal } from "./principal.ts";
import type { Provenance } from "./provenance.ts";
import type { Localized } from "./text/language.ts";
import type { DisplayNames, Phrase } from "./text/reader.ts";
import type { Credentials, Effect, Tool } from "./tool.ts";

export type Stage = Effect;

export interface PolicyContext {
  tool: string;
  effect: Effect;
  // biome-ignore lint/suspicious/noExplicitAny: one policy sees the validated input of every tool
  input: Record<string, any>;
  // biome-ignore lint/suspicious/noExplicitAny: and whatever each tool's `load` returns
  target: any;
  principal: Principal;
  delegate?: string;
  /** The API key or OAuth client that the call came through. */
  client?: string;
  conversation: string;
  provenance: Provenance;
  /** The policy is asked again before a call that has waited runs. */
  phase: "admit" | "execute";
}

/** Nothing, or "allow", leaves the call to the tool's own rules. */
export type PolicyDecision =
  | undefined
  | "allow"
  | "deny"
  | "hold"
  | { decision: "allow" }
  /** `reason` is shown to the model. */
  | { decision: "deny"; reason?: Localized }
  /** Adds to the tool's own rule. Default "self". */
  | { decision: "hold"; approval?: ApprovalRule; reason?: Localized }
  | { decision: "defer"; until: Date | number; reason?: string }
  /** The amended arguments start the pipeline again. */
  | { decision: "amend"; arguments: Record<string, unknown>; reason?: string };

// biome-ignore lint/suspicious/noConfusingVoidType: a policy with no return statement must be accepted
export type Policy = (context: PolicyContext) => Awaitable<PolicyDecision | void>;

export type CredentialsProvider = (context: {
  principal: Principal;
  tool: string;
  effect: Effect;
  delegate?: string;
}) => Awaitable<Credentials | undefined>;

export type Exposure = (context: {
  principal: Principal;
  tool: string;
  effect: Effect;
  contexts: readonly string[];
}) => Awaitable<boolean>;

/** Whether a destination, such as an address, counts as trusted for this principal. Only `true` says so. */
export type Known = (context: { principal: Principal; tool: string; value: string }) => Awaitable<boolean>;

/** What the policy adds to a call that it does not deny. */
export interface PolicyTerms {
  hold?: ApprovalRule;
  notBefore?: number;
  amended?: Record<string, unknown>;
  reason?: string;
  /** `reason` in each language that the policy gave. */
  phrase?: Phrase;
}

/** The host's functions. They are read at each use, so that a server can swap them. */
export interface Host {
  principal: (id: string) => Awaitable<Principal | null | undefined>;
  policy?: Policy;
  credentials?: CredentialsProvider;
  stage?: Stage | ((principal: Principal) => Awaitable<Stage>);
  expose?: Exposure;
  known?: Known;
  roleNames?: DisplayNames["roles"];
  budgets?: readonly Budget[];
}

/** What `loadSkills` gives to `createRuntime`. */
export interface Skills {
  /** `load_skill`, `read_skill_file` and, for a large catalogue, a search. */
  tools: readonly Tool[];
  /** The names and one-line descriptions, for the model's instructions. */
  instructions: string;
}
