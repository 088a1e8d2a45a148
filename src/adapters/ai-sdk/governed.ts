import type { LanguageModel, ModelMessage, ToolApprovalStatus, ToolSet } from "ai";
import type { Turn } from "../../core/model/api.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import { holdsFiles } from "../../providers/files.ts";
import { argumentsObject, recordsOf, type Wire } from "../../providers/reading.ts";
import { Dispatch, strayCallText } from "../dispatch.ts";
import { withResultFiles } from "../files.ts";
import { type FrameworkCall, Relay, type ShownApproval } from "../relay.ts";
import { partFormat } from "./parts.ts";
import { checkModel, isClientCall, type ModelV4, readResult, StreamAssembly } from "./response.ts";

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
      const answer = await dispatch.answer(callOf(question.toolCall));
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

function callOf({ toolCallId, toolName, input }: Wire): FrameworkCall {
  return { id: toolCallId, name: toolName, arguments: input };
}

function sdkTool({ name, description, inputSchema }: ToolSpec, dispatch: Dispatch): Wire {
  return {
    type: "dynamic",
    description,
    // What `jsonSchema()` returns. It has no validator, since the pipeline answers for bad arguments.
    inputSchema: { [Symbol.for("vercel.ai.schema")]: true, jsonSchema: inputSchema, validate: undefined },
    async execute(input: unknown, { toolCallId, abortSignal }: Wire): Promise<unknown> {
      const answer = await dispatch.answer({ id: toolCallId, name, arguments: input }, abortSignal);
      return JSON.parse(answer?.result.text ?? strayCallText);
    },
    toModelOutput: ({ output }: Wire): Wire => ({
      type: output?.status === "failed" || output?.status === "unknown" ? "error-text" : "text",
      value: JSON.stringify(output),
    }),
  };
}

/**
 * The SDK answers a denial without asking any tool, so the ledger is told here. Where the call has run already, the
 * denial is taken out, and the model gets the true result.
 */
async function withDenialsRecorded(messages: ModelMessage[], relay: Relay): Promise<ModelMessage[]> {
  const last: Wire | undefined = messages.at(-1);
  const isDenial = (part: Wire): boolean => part.type === "tool-approval-response" && !part.approved;
  if (last?.role !== "tool" || !recordsOf(last.content).some(isDenial)) return messages;
  const earlier = messages.flatMap((message: Wire) => (message.role === "assistant" ? recordsOf(message.content) : []));
  let content = recordsOf(last.content);
  for (const denial of content.filter(isDenial)) {
    const request = earlier.findLast((part: Wire) => part.approvalId === denial.approvalId);
    const call = earlier.findLast((part: Wire) => part.type === "tool-call" && part.toolCallId === request?.toolCallId);
    const answer = call && (await relay.withdraw(callOf(call), denial.reason));
    if (!answer || answer.outcome.status === "failed") continue;
    content = content
      .filter((part) => part.type !== "tool-result" || part.toolCallId !== call.toolCallId)
      .map((part) => (part === denial ? { ...denial, approved: true } : part));
  }
  return [...messages.slice(0, -1), { ...last, content } as ModelMessage];
}

/** Shows each response to `dispatch` as the model gave it, before the SDK parses it. */
class ObservedModel {
  readonly specificationVersion = "v4";
  readonly provider: string;
  readonly modelId: string;
  isCutShort = false;
  readonly #model: ModelV4;
  readonly #relay: Relay;
  readonly #dispatch: Dispatch;

  constructor(model: ModelV4, relay: Relay, dispatch: Dispatch) {
    this.provider = model.provider;
    this.modelId = model.modelId;
    this.#model = model;
    this.#relay = relay;
    this.#dispatch = dispatch;
  }

  get supportedUrls(): ModelV4["supportedUrls"] {
    return this.#model.supportedUrls;
  }

  async doGenerate(request: Parameters<ModelV4["doGenerate"]>[0]): Promise<Awaited<ReturnType<ModelV4["doGenerate"]>>> {
    const result: Wire = await this.#model.doGenerate(await this.#withFiles(request as Wire));
    const calls = await this.#receive(result, request as Wire);
    return {
      ...result,
      content: result.content.map((part: Wire) => (isClientCall(part) ? calls.shift() : part)),
    } as never;
  }

  /** Calls are kept back until the stream has finished, since the SDK asks about each as soon as it sees it. */
  async doStream(request: Parameters<ModelV4["doStream"]>[0]): Promise<Awaited<ReturnType<ModelV4["doStream"]>>> {
    const { stream, ...rest }: Wire = await this.#model.doStream(await this.#withFiles(request as Wire));
    const assembly = new StreamAssembly();
    const keepingCallsBack = new TransformStream<Wire, Wire>({
      transform: async (part, controller) => {
        assembly.add(part);
        if (part.type === "finish") {
          for (const call of await this.#receive(assembly.result, request as Wire)) controller.enqueue(call);
        }
        if (!isClientCall(part)) controller.enqueue(part);
      },
    });
    return { ...rest, stream: stream.pipeThrough(keepingCallsBack) } as never;
  }

  async #withFiles(request: Wire): Promise<never> {
    const prompt = await withResultFiles(request.prompt as Wire[], this.#relay, {
      parts: partFormat,
      resultsIn: ({ role, content }) =>
        role === "tool" ? recordsOf(content).map(({ output }) => output?.value) : undefined,
    });
    return { ...request, prompt } as never;
  }

  async #receive(result: Wire, { prompt, tools, toolChoice, abortSignal }: Wire): Promise<Wire[]> {
    const response = { ...readResult(result), sawFiles: holdsFiles(prompt) };
    this.isCutShort = response.stop === "truncated" || response.stop === "refused";
    const listed = toolChoice?.type === "none" ? [] : recordsOf(tools).map(({ name }) => name);
    const passed = await this.#dispatch.receive(response, { listed, signal: abortSignal });
    return recordsOf(result.content)
      .filter(isClientCall)
      .map((part, position) => ({ ...part, toolCallId: passed[position]?.id, input: passed[position]?.arguments }));
  }
}
