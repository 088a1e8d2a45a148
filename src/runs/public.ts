export { type Agent, type AgentLimits, defineAgent } from "./agents/definition.ts";
export type {
  Run,
  RunEvent,
  RunFilter,
  Runnable,
  RunReason,
  RunRequest,
  RunStatus,
  RunStep,
  RunSummary,
  RunWait,
} from "./api.ts";
export { type Extraction, ExtractionError, extract } from "./extract.ts";
export { defineWorkflow, StepError, type Steps, type Workflow } from "./workflows/definition.ts";
