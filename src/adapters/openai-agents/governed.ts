import type { Model, RunToolApprovalItem, Tool } from "@openai/agents";
import type { Turn } from "../../core/model/api.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import type { Wire } from "../../providers/reading.ts";
import { Dispatch, strayCallText } from "../dispatch.ts";
import { Relay, type ShownApproval } from "../relay.ts";
import { callOf, observedModel } from "./observed-model.ts";

export interface GovernedOptions<Context> {
  /** An object, such as `await new OpenAIProvider().getModel(name)`. */
  model: Model;
  /** Tools that stay outside the runtime, such as hosted ones. */
  tools?: Tool<Context>[];
}

/** Settings to spread into `new Agent()` or `agent.clone()`, which give the model this turn's tools. */
export async function governed<Context = unknown>(
  turn: Turn,
  options: GovernedOptions<Context>,
): Promise<Required<GovernedOptions<Context>>> {
  const relay = new Relay(turn);
  if (typeof options.model?.getResponse !== "function") {
    throw new DefinitionError("governed() needs a model object, such as await new OpenAIProvider().getModel(name).");
  }
  // The SDK reads this array before each request, so a tool that is discovered meanwhile joins the list.
  const tools = [...(options.tools ?? [])];
  relay.checkHostTools(tools.map((tool: Wire) => tool.name));
  const dispatch: Dispatch = new Dispatch(relay, (spec) => tools.push(functionTool(spec, dispatch) as Tool<Context>));
  await dispatch.offerTools();
  return { model: observedModel(options.model, relay, dispatch), tools };
}

/** The approval that an interruption stands for, while the runtime still holds its call. */
export async function approvalOf(turn: Turn, interruption: RunToolApprovalItem): Promise<ShownApproval | undefined> {
  const { outcome } = (await new Relay(turn).peek(callOf(interruption.rawItem))) ?? {};
  return outcome?.status === "held" ? outcome.approval : undefined;
}

function functionTool({ name, description, inputSchema }: ToolSpec, dispatch: Dispatch): Wire {
  return {
    type: "function",
    name,
    description,
    parameters: inputSchema,
    strict: false,
    isEnabled: async () => true,
    async needsApproval(_context: unknown, input: unknown, id: string): Promise<boolean> {
      return (await dispatch.ask({ id, name, arguments: input }))?.outcome.status === "held";
    },
    async invoke(_context: unknown, input: string, details?: Wire): Promise<string> {
      const call = { id: details?.toolCall?.callId, name, arguments: input };
      const answer = await dispatch.answer(call, { signal: details?.signal });
      return answer?.result.text ?? strayCallText;
    },
  };
}
