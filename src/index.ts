export { type Accepted, accepted, type Completion } from "./core/model/accepted.ts";
export type { Alteration, SecretRules } from "./core/model/alteration.ts";
export type {
  ActorOptions,
  Approval,
  CallFilter,
  CallView,
  Decider,
  Decision,
  Handled,
  Resolution,
  RuntimeEvents,
  Turn,
  TurnOptions,
} from "./core/model/api.ts";
export type { ApprovalRule, ApprovalStep, Requirement } from "./core/model/approval-rule.ts";
export type { Budget, BudgetContext, BudgetView } from "./core/model/budget.ts";
export type { Clock } from "./core/model/clock.ts";
export { type Codec, type Model, ModelError, type Usage } from "./core/model/codec.ts";
export type { Cover, CoverRequest } from "./core/model/cover.ts";
export {
  type AnsweredError,
  answeredError,
  type CallError,
  DefinitionError,
  type ErrorCode,
  type Issue,
  type Refusal,
  refuse,
  StoreError,
} from "./core/model/errors.ts";
export { type Attachment, type FileData, type FileInfo, file } from "./core/model/file.ts";
export type { Grant, GrantOffer, Remember } from "./core/model/grant.ts";
export type { CredentialsProvider, Known, Policy, PolicyContext, PolicyDecision } from "./core/model/host.ts";
export type { Limits } from "./core/model/limits.ts";
export type { Mend } from "./core/model/mend.ts";
export type { Outcome, Preview } from "./core/model/outcome.ts";
export type { Pause, PauseRequest } from "./core/model/pause.ts";
export type { Principal } from "./core/model/principal.ts";
export type { Provenance, ValueOrigin } from "./core/model/provenance.ts";
export type { CallState } from "./core/model/states.ts";
export type { Store } from "./core/model/store.ts";
export type { Localized } from "./core/model/text/language.ts";
export { type FieldWording, localized } from "./core/model/text/wording.ts";
export type {
  Credentials,
  Effect,
  ExecuteContext,
  InputContext,
  Proposal,
  ReconcileContext,
  Reconciliation,
  TargetContext,
  Tool,
} from "./core/model/tool.ts";
export type { Mask } from "./core/results/masks.ts";
export { defineTool } from "./core/tools/define.ts";
export * from "./runs/public.ts";
export type { Actor, Runtime } from "./runtime/contract.ts";
export { createRuntime } from "./runtime/create-runtime.ts";
export type { RuntimeOptions } from "./runtime/options.ts";
