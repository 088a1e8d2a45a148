export { type Agent, type AgentLimits, type CompactOptions, defineAgent } from "./agents/definition.ts";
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
export {
  defineWorkflow,
  StepError,
  type StepOptions,
  type Steps,
  type Workflow,
  type WorkflowContext,
} from "./workflows/definition.ts";
