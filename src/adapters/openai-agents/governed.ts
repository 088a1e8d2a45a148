import type { Model, ModelRequest, ModelResponse, RunToolApprovalItem, StreamEvent, Tool } from "@openai/agents";
import type { Turn } from "../../core/model/api.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import { holdsFiles, type PartFormat } from "../../providers/files.ts";
import { stopOf } from "../../providers/openai/chat.ts";
import { argumentsObject, countOf, isProviderTool, recordsOf, textOf, type Wire } from "../../providers/reading.ts";
import { Dispatch, strayCallText } from "../dispatch.ts";
import { withResultFiles } from "../files.ts";
import { type FrameworkCall, Relay, type ShownApproval } from "../relay.ts";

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
  const outcome = await new Relay(turn).peek(callOf(interruption.rawItem));
  return outcome?.status === "held" ? outcome.approval : undefined;
}

function callOf({ callId, name, arguments: given }: Wire): FrameworkCall {
  return { id: callId, name, arguments: given };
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
      return (await dispatch.answer({ id, name, arguments: input }))?.outcome.status === "held";
    },
    async invoke(_context: unknown, input: string, details?: Wire): Promise<string> {
      const answer = await dispatch.answer({ id: details?.toolCall?.callId, name, arguments: input }, details?.signal);
      return answer?.result.text ?? strayCallText;
    },
  };
}

const isCall = (item: Wire): boolean => item.type === "function_call";

/**
 * The SDK answers a rejected call without asking any tool, so the ledger is told here. Where the call has run already,
 * the model gets the true result.
 */
async function withRejectionsRecorded(request: ModelRequest, relay: Relay, dispatch: Dispatch): Promise<ModelRequest> {
  if (typeof request.input === "string") return request;
  const input: Wire[] = [...request.input];
  const start = input.findLastIndex((item) => isCall(item) || item.role === "assistant") + 1;
  for (const [offset, item] of input.slice(start).entries()) {
    if (item.type !== "function_call_result" || !dispatch.has(item.name)) continue;
    const text = textOf(item.output?.text ?? item.output);
    if (argumentsObject(text)?.notice) continue;
    const call = input.findLast((earlier) => isCall(earlier) && earlier.callId === item.callId) ?? item;
    const answer = await relay.withdraw(callOf(call), text);
    if (answer && answer.outcome.status !== "failed") {
      input[start + offset] = { ...item, output: { type: "text", text: answer.result.text } };
    }
  }
  return { ...request, input } as ModelRequest;
}

const partFormat: PartFormat<Wire> = {
  text: (text) => ({ type: "input_text", text }),
  image: ({ dataUrl }) => ({ type: "input_image", image: dataUrl }),
  pdf: ({ dataUrl, filename }) => ({ type: "input_file", file: dataUrl, filename }),
};

/** The request as the model is to get it. */
async function prepared(given: ModelRequest, relay: Relay, dispatch: Dispatch): Promise<ModelRequest> {
  const request = await withRejectionsRecorded(given, relay, dispatch);
  if (typeof request.input === "string") return request;
  const input = await withResultFiles(request.input as Wire[], relay, {
    parts: partFormat,
    resultsIn: ({ type, output }) => (type === "function_call_result" ? [output?.text ?? output] : undefined),
  });
  return { ...request, input } as ModelRequest;
}

/** Shows each response to `dispatch` as the model gave it, before the SDK parses it. */
function observedModel(model: Model, relay: Relay, dispatch: Dispatch): Model {
  /** `finishReason` is that of Chat Completions, which the SDK passes over when there are calls. */
  async function receive(request: ModelRequest, response: Wire, finishReason: unknown): Promise<never[]> {
    const output = recordsOf(response.output);
    const parts = output.flatMap((item) => (item.type === "message" ? recordsOf(item.content) : []));
    const isIncomplete = [response.providerData, ...output.filter(isCall)].some(
      (item) => item?.status === "incomplete",
    );
    const listed = [...request.tools, ...request.handoffs].map((tool: Wire) => tool.name ?? tool.toolName);
    const takenIds = recordsOf(request.input)
      .filter(isCall)
      .map(({ callId }) => callId);
    const passed = await dispatch.receive(
      {
        id: response.responseId ?? response.id,
        proposals: output.filter(isCall).map(callOf),
        stop: isIncomplete ? "truncated" : stopOf(finishReason, parts.map(({ refusal }) => textOf(refusal)).join("")),
        text: parts.map(({ text }) => textOf(text)).join(""),
        usedProviderTools: output.some(isProviderTool),
        sawFiles: holdsFiles(request.input),
        usage: {
          inputTokens: countOf(response.usage?.inputTokens),
          outputTokens: countOf(response.usage?.outputTokens),
        },
      },
      { listed, takenIds, signal: request.signal },
    );
    return output.map((item) => {
      const call = isCall(item) ? passed.shift() : undefined;
      return call ? { ...item, callId: call.id, arguments: call.arguments } : item;
    }) as never[];
  }

  return {
    supportsPromptModelSelection: model.supportsPromptModelSelection,
    getRetryAdvice: model.getRetryAdvice?.bind(model),
    async getResponse(request: ModelRequest): Promise<ModelResponse> {
      const response = await model.getResponse(await prepared(request, relay, dispatch));
      return {
        ...response,
        output: await receive(request, response, response.providerData?.choices?.[0]?.finish_reason),
      };
    },
    async *getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent> {
      let finishReason: unknown;
      for await (const event of model.getStreamedResponse(await prepared(request, relay, dispatch))) {
        const choices = event.type === "model" ? event.event?.choices : undefined;
        if (choices) finishReason = choices[0]?.finish_reason || finishReason || "interrupted";
        if (event.type !== "response_done") yield event;
        else
          yield {
            ...event,
            response: { ...event.response, output: await receive(request, event.response, finishReason) },
          };
      }
    },
  };
}
