import type { LanguageModel, ModelMessage, ToolApprovalStatus, ToolSet } from "ai";
import type { Turn } from "../../core/model/api.ts";
import { checkPeer } from "../../core/model/peers.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import { argumentsObject, type Wire } from "../../providers/reading.ts";
import { Dispatch, strayCallText } from "../dispatch.ts";
import { Relay, type ShownApproval } from "../relay.ts";
import { withDenialsRecorded } from "./denials.ts";
import { ObservedModel } from "./observed-model.ts";
import { callOf, checkModel } from "./response.ts";

type ApprovalQuestion = { toolCall: { toolCallId: string; toolName: string; input: unknown } };

type ApprovalFunction = (question: ApprovalQuestion) => ToolApprovalStatus | PromiseLike<ToolApprovalStatus>;

export interface GovernedOptions {
  model: LanguageModel;
  messages: ModelMessage[];
  /** Tools that stay outside the runtime, such as a provider's own. */
  tools?: ToolSet;
  /** Decides for those tools. */
  toolApproval?: ApprovalFunction | Record<string, ToolApprovalStatus>;
}

/** Settings to spread into `generateText` or `streamText`, which give the model this turn's tools. */
export async function governed(
  turn: Turn,
  options: GovernedOptions,
): Promise<{ model: LanguageModel; messages: ModelMessage[]; tools: ToolSet; toolApproval: ApprovalFunction }> {
  checkPeer("governed()", "ai");
  const relay = new Relay(turn);
  const model = checkModel("governed()", options.model);
  if (!Array.isArray(options.messages)) throw new TypeError("governed() needs the request's `messages`.");
  if (Object.values(options.toolApproval ?? {}).some((status) => typeof status === "function")) {
    throw new TypeError("governed() takes `toolApproval` as one function, or as a fixed status for each tool.");
  }
  relay.checkHostTools(Object.keys(options.tools ?? {}));
  // The SDK reads this object at each step, so a tool that is discovered meanwhile joins the list.
  const tools: Wire = { ...options.tools };
  const dispatch: Dispatch = new Dispatch(relay, (spec) => {
    Object.defineProperty(tools, spec.name, { value: sdkTool(spec, dispatch), enumerable: true });
  });
  await dispatch.offerTools();

  async function toolApproval(question: ApprovalQuestion): Promise<ToolApprovalStatus> {
    const { toolName } = question.toolCall;
    if (dispatch.has(toolName)) {
      const answer = await dispatch.ask(callOf(question.toolCall));
      if (!answer) return { type: "denied", reason: strayCallText };
      // The SDK executes nothing from a response that was cut short, and would leave the call without a result.
      if (observed.isCutShort) return { type: "denied", reason: answer.result.text };
      const { outcome } = answer;
      return outcome.status === "held"
        ? { type: "user-approval", reason: JSON.stringify(outcome.approval) }
        : undefined;
    }
    const own = options.toolApproval ?? {};
    if (typeof own === "function") return own(question);
    if (Object.hasOwn(own, toolName)) return own[toolName];
    // With a `toolApproval` function the SDK no longer looks at a tool's own flag.
    return tools[toolName]?.needsApproval ? "user-approval" : undefined;
  }

  const observed = new ObservedModel(model, relay, dispatch);
  const messages = await withDenialsRecorded(options.messages, relay);
  return { model: observed, tools, toolApproval, messages };
}

/** The approval that a `tool-approval-request` part shows, if the runtime holds its call. */
export function approvalOf(request: { reason?: string }): ShownApproval | undefined {
  const shown = argumentsObject(request.reason);
  return typeof shown?.digest === "string" ? (shown as ShownApproval) : undefined;
}

function sdkTool({ name, description, inputSchema }: ToolSpec, dispatch: Dispatch): Wire {
  return {
    type: "dynamic",
    description,
    // What `jsonSchema()` returns. It has no validator, since the pipeline answers for bad arguments.
    inputSchema: { [Symbol.for("vercel.ai.schema")]: true, jsonSchema: inputSchema, validate: undefined },
    async execute(input: unknown, { toolCallId, abortSignal }: Wire): Promise<unknown> {
      const answer = await dispatch.answer({ id: toolCallId, name, arguments: input }, { signal: abortSignal });
      return JSON.parse(answer?.result.text ?? strayCallText);
    },
    toModelOutput: ({ output }: Wire): Wire => ({
      type: output?.status === "failed" || output?.status === "unknown" ? "error-text" : "text",
      value: JSON.stringify(output),
    }),
  };
}
