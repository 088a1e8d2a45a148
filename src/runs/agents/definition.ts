import type { Model } from "../../core/model/codec.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import { type Awaitable, isRecord } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import { checkFields, checkLimits, checkModel, checkName, checkNames } from "../definition-checks.ts";

/** The bounds of one run. Each has a `RunReason` of its own. */
export interface AgentLimits {
  /** Answers from the model. Default 25. */
  steps: number;
  /** Proposals. Nothing runs from an answer that would go past it. Default 100. */
  calls: number;
  /** Input and output tokens together. Default: none. */
  tokens: number;
  /** In the currency of the model's `prices`. Default: none. */
  cost: number;
  /** Working time, which leaves out waits for a person. Default 10 minutes. */
  timeMs: number;
  /** The same call with the same result. The model is warned before it. Default 5. */
  repeats: number;
  /** Answers in a row of which every call was refused. Default 5. */
  refusals: number;
}

/** How a history that has outgrown the context window is shortened. */
export interface CompactOptions {
  /** What becomes of the older turns. Default "summarize", which costs a request to the model. */
  method?: "summarize" | "drop";
  /** Shorten a request of about this many tokens, for a server that cuts one silently. Default: when one is refused. */
  atTokens?: number;
}

export interface Agent {
  name: string;
  description?: string;
  /** Read when a conversation begins and kept for it, since providers bind reasoning and caches to the prefix. */
  instructions: string | ((context: { principal: Principal }) => Awaitable<string>);
  // biome-ignore lint/suspicious/noExplicitAny: each codec has its own message type
  model: Model<any>;
  /** An allow-list of tool names. Without one, the agent gets only the reads. */
  tools?: readonly string[];
  /** Whether it is offered the runtime's skills. Default true. */
  skills?: boolean;
  /** Only holders of one of these roles may run it. */
  roles?: readonly string[];
  limits?: Partial<AgentLimits>;
  /** With `false`, a history that outgrows the window fails the run. */
  compact?: false | CompactOptions["method"] | CompactOptions;
}

export const defaultAgentLimits: AgentLimits = {
  steps: 25,
  calls: 100,
  tokens: Number.POSITIVE_INFINITY,
  cost: Number.POSITIVE_INFINITY,
  timeMs: 600_000,
  repeats: 5,
  refusals: 5,
};

/** Throws `DefinitionError` for a definition that could not run. */
export function defineAgent(agent: Agent): Agent {
  const subject = checkName("agent", agent);
  checkFields(subject, agent, [
    "name",
    "description",
    "instructions",
    "model",
    "tools",
    "skills",
    "roles",
    "limits",
    "compact",
  ]);
  if (typeof agent.instructions !== "string" && typeof agent.instructions !== "function") {
    throw new DefinitionError(`${subject} needs instructions: text, or a function that returns text.`);
  }
  checkModel(subject, agent.model);
  checkNames(subject, "tools", agent.tools);
  checkNames(subject, "roles", agent.roles);
  checkLimits(subject, agent.limits, Object.keys(defaultAgentLimits));
  checkCompact(subject, agent.compact);
  return agent;
}

function checkCompact(subject: string, compact: unknown): void {
  if (compact === undefined || compact === false) return;
  const { method = "summarize", ...bounds } = isRecord(compact) ? compact : { method: compact };
  if (method !== "summarize" && method !== "drop") {
    throw new DefinitionError(`${subject}: compact must be "summarize", "drop", false or { method, atTokens }.`);
  }
  checkFields(`${subject}: compact`, bounds, ["method", "atTokens"]);
  if (bounds.atTokens !== undefined && !(typeof bounds.atTokens === "number" && bounds.atTokens > 0)) {
    throw new DefinitionError(`${subject}: compact.atTokens must be a number above zero.`);
  }
}
