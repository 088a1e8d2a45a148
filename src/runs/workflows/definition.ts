import type { StandardSchemaV1 } from "@standard-schema/spec";
import { DefinitionError, type ErrorCode } from "../../core/model/errors.ts";
import type { FileData } from "../../core/model/file.ts";
import type { UntrustedText } from "../../core/model/journal.ts";
import { type Awaitable, isRecord } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Phrase } from "../../core/model/text/reader.ts";
import type { InputOf, Schema, Tool, ToolFields } from "../../core/model/tool.ts";
import type { Agent, AgentLimits } from "../agents/definition.ts";
import type { RunRequest } from "../api.ts";
import { checkFields, checkLimits, checkName, checkNames } from "../definition-checks.ts";
import type { Extraction } from "../extract.ts";

type ArgumentsOf<Input extends Schema> = Input extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Input>
  : Record<string, unknown>;

/** A value once it has been stored as JSON. */
export type Stored<Value> = Value extends Date | bigint
  ? string
  : Value extends FileData
    ? FileData
    : Value extends object
      ? { [Key in keyof Value]: Stored<Value[Key]> }
      : Value;

export interface StepOptions {
  /** From the step's start, waits included. A call that has been sent is still waited for. */
  timeoutMs?: number;
}

/** A step failed and had no effect. Catch it to take another path; let it pass and the workflow compensates. */
export class StepError extends Error {
  override readonly name = "StepError";
  readonly step: string;
  readonly code: ErrorCode;
  readonly phrase: Phrase | undefined;

  constructor(step: string, code: ErrorCode, message: string, phrase?: Phrase) {
    super(message);
    this.phrase = phrase;
    this.step = step;
    this.code = code;
  }
}

/** Each step has a name that is unique in its run. It is done once, and its stored result is given ever after. */
export interface Steps {
  /** Proposes a call, and waits through approval and recovery. Gives its output, as JSON. */
  call<Input extends Schema, Target, Result>(
    name: string,
    tool: Tool<Input, Target, Result>,
    input: NoInfer<ArgumentsOf<Input>>,
    options?: StepOptions,
  ): Promise<Stored<Result>>;
  call<Result = unknown>(name: string, tool: string, input: object, options?: StepOptions): Promise<Result>;
  /** Like `Promise.all`, for steps or async functions of steps, but a failure is thrown only when every branch has ended. */
  parallel<const Branches extends readonly unknown[]>(
    branches: Branches,
  ): Promise<{
    -readonly [Index in keyof Branches]: Awaited<Branches[Index] extends () => infer Result ? Result : Branches[Index]>;
  }>;
  extract<Output extends Schema>(
    name: string,
    extraction: Omit<Extraction<Output>, "signal"> & StepOptions,
  ): Promise<Stored<InputOf<Output>>>;
  /** Runs an agent with a history of its own, and gives its last words. It fails if the agent stops at a limit. */
  agent(
    name: string,
    agent: Agent,
    task: { prompt: string; limits?: Partial<AgentLimits> } & Pick<RunRequest, "untrusted" | "attachments"> &
      StepOptions,
  ): Promise<string>;
  sleep(name: string, time: { ms: number } | { until: Date | number }): Promise<void>;
  /** Takes the oldest event called `event` (default: the step's name). Gives `undefined` when time is up. */
  event<Payload extends Schema>(
    name: string,
    options: { event?: string; schema?: Payload; timeoutMs: number },
  ): Promise<Stored<InputOf<Payload>> | undefined>;
  event<Payload extends Schema>(
    name: string,
    options?: { event?: string; schema?: Payload },
  ): Promise<Stored<InputOf<Payload>>>;
  /** Stores a value that would differ next time, such as the date. `compute` may be repeated, so it changes nothing. */
  value<Value>(name: string, compute: () => Awaitable<Value>): Promise<Stored<Value>>;
}

export interface WorkflowContext<Input> {
  input: Input;
  step: Steps;
  /** As they were when the run began, so that the code takes the same path each time. Calls check them afresh. */
  principal: Principal;
  /** What the user wrote, if the host gave it. */
  prompt: string | undefined;
  /** The third-party texts and the files that the run was started with. An agent's step sees those that it is given. */
  untrusted: UntrustedText[];
  attachments: FileData[];
  runId: string;
  /** The workflow's `version` when this run began. */
  version: number;
}

/** How a workflow is governed as one tool. Its steps are still checked and approved one by one. */
export type WorkflowTool<Input> = Pick<
  ToolFields<Input, undefined, unknown>,
  "output" | "contexts" | "validate" | "key" | "preview" | "sinks" | "irreversible" | "trusted" | "rateLimit" | "pinned"
> &
  Required<Pick<ToolFields<Input, undefined, unknown>, "authorize" | "approval">>;

export interface WorkflowLimits {
  /** Default 1,000. */
  steps: number;
  /** From its start, waits included. Past it the workflow stops and compensates. Default: none. */
  timeMs: number;
}

// biome-ignore lint/suspicious/noExplicitAny: a list of workflows holds many input and result types
export interface Workflow<Input extends Schema = any, Result = any> {
  name: string;
  description?: string;
  input?: Input;
  /** Default 1. Runs keep the version that they began with, so new code can branch on it. */
  version?: number;
  /** Only holders of one of these roles may run it. */
  roles?: readonly string[];
  limits?: Partial<WorkflowLimits>;
  /** Offers it to models as a `write` tool of the same name. `actor.run` is then no way round these rules. */
  tool?: WorkflowTool<InputOf<Input>>;
  /** Runs again from the top after each wait, so whatever touches the world belongs in a step. */
  run(context: WorkflowContext<Stored<InputOf<Input>>>): Promise<Result>;
}

export const defaultWorkflowLimits: WorkflowLimits = { steps: 1000, timeMs: Number.POSITIVE_INFINITY };

/** Throws `DefinitionError` for a definition that could not run. */
export function defineWorkflow<Input extends Schema, Result>(
  workflow: Workflow<Input, Result>,
): Workflow<Input, Result> {
  const subject = checkName("workflow", workflow);
  checkFields(subject, workflow, ["name", "description", "input", "version", "roles", "limits", "tool", "run"]);
  if (typeof workflow.run !== "function") throw new DefinitionError(`${subject} needs a run function.`);
  if (workflow.version !== undefined && !Number.isInteger(workflow.version)) {
    throw new DefinitionError(`${subject}: version must be a whole number.`);
  }
  if (workflow.tool !== undefined && !(isRecord(workflow.tool) && workflow.description)) {
    throw new DefinitionError(`${subject} needs a description and tool: { authorize, approval } to be a tool.`);
  }
  checkNames(subject, "roles", workflow.roles);
  checkLimits(subject, workflow.limits, Object.keys(defaultWorkflowLimits));
  return workflow;
}
