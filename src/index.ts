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
} from "./core/api.ts";
export type { Outcome, Preview } from "./core/calls/outcome.ts";
export type { CallState } from "./core/calls/states.ts";
export type { Clock } from "./core/clock.ts";
export { type Codec, type Model, ModelError, type Usage } from "./core/codec.ts";
export {
  type CallError,
  DefinitionError,
  type ErrorCode,
  type Issue,
  type Refusal,
  refuse,
  StoreError,
} from "./core/errors.ts";
export type { CredentialsProvider, Policy, PolicyContext, PolicyDecision } from "./core/host.ts";
export type { Limits } from "./core/limits.ts";
export type { Principal } from "./core/principal.ts";
export type { Provenance, ValueOrigin } from "./core/provenance/facts.ts";
export type { Mask } from "./core/results/masks.ts";
export type { Store } from "./core/store.ts";
export { defineTool } from "./core/tools/define.ts";
export type { ApprovalRule, Effect, Proposal, Reconciliation, Tool } from "./core/tools/definition.ts";
export * from "./runs/public.ts";
export type { Actor, Runtime } from "./runtime/contract.ts";
export { createRuntime } from "./runtime/create-runtime.ts";
export type { RuntimeOptions } from "./runtime/options.ts";
