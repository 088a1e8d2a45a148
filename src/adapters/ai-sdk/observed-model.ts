import { holdsFiles } from "../../providers/files.ts";
import { isCutShort, recordsOf, type Wire } from "../../providers/reading.ts";
import type { Dispatch } from "../dispatch.ts";
import { withResultFiles } from "../files.ts";
import { Unreissued } from "../reissue.ts";
import type { Relay } from "../relay.ts";
import { partFormat, streamOf } from "./parts.ts";
import { callOf, isClientCall, type ModelV4, readResult, StreamAssembly } from "./response.ts";

const reissueEnding = {
  finishReason: { unified: "tool-calls" },
  usage: { inputTokens: { total: 0 }, outputTokens: { total: 0 } },
};

function listedIn({ tools, toolChoice }: Wire): string[] {
  return toolChoice?.type === "none" ? [] : recordsOf(tools).map(({ name }) => name);
}

/** The prompt without the reissued calls, and with each one's result in place of its original's. */
function withoutReissues(prompt: readonly Wire[]): Wire[] {
  const history = new Unreissued({
    idOf: (part) => part.toolCallId,
    isResult: (part) => part.type === "tool-result",
  });
  return prompt.flatMap((message) => {
    if (message.role !== "assistant" && message.role !== "tool") return message;
    const kept = recordsOf(message.content).flatMap((part) => history.take(part) ?? []);
    const content = message.role === "tool" ? history.inCallOrder(kept) : kept;
    return content.length > 0 || message.content.length === 0 ? { ...message, content } : [];
  });
}

/** Shows each response to `dispatch` as the model gave it, before the SDK parses it. */
export class ObservedModel {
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

  async doGenerate(request: Wire): Promise<Awaited<ReturnType<ModelV4["doGenerate"]>>> {
    const prompt = withoutReissues(request.prompt);
    const content = await this.#reissue(prompt, request);
    if (content.length > 0) return { content, ...reissueEnding, warnings: [] } as never;
    const result: Wire = await this.#model.doGenerate(await this.#withFiles({ ...request, prompt }));
    const calls = await this.#receive(result, request);
    return {
      ...result,
      content: result.content.map((part: Wire) => (isClientCall(part) ? calls.shift() : part)),
    } as never;
  }

  /** Calls are kept back until the stream has finished, since the SDK asks about each as soon as it sees it. */
  async doStream(request: Wire): Promise<Awaited<ReturnType<ModelV4["doStream"]>>> {
    const prompt = withoutReissues(request.prompt);
    const calls = await this.#reissue(prompt, request);
    if (calls.length > 0) {
      const parts = [{ type: "stream-start", warnings: [] }, ...calls, { type: "finish", ...reissueEnding }];
      return { stream: streamOf(parts) } as never;
    }
    const { stream, ...rest }: Wire = await this.#model.doStream(await this.#withFiles({ ...request, prompt }));
    const assembly = new StreamAssembly();
    const keepingCallsBack = new TransformStream<Wire, Wire>({
      transform: async (part, controller) => {
        assembly.add(part);
        if (part.type === "finish") {
          for (const call of await this.#receive(assembly.result, request)) controller.enqueue(call);
        }
        if (!isClientCall(part)) controller.enqueue(part);
      },
    });
    return { ...rest, stream: stream.pipeThrough(keepingCallsBack) } as never;
  }

  async #reissue(prompt: Wire[], request: Wire): Promise<Wire[]> {
    const start = prompt.findLastIndex(({ role }) => role !== "tool");
    const calls = recordsOf(prompt[start]?.content).filter(isClientCall);
    const results = prompt
      .slice(start + 1)
      .flatMap(({ content }) => recordsOf(content))
      .flatMap(({ toolCallId, output }) => {
        const call = calls.find((each) => each.toolCallId === toolCallId);
        return call ? { call: callOf(call), told: output?.value } : [];
      });
    const takenIds = recordsOf(request.prompt)
      .flatMap(({ content }) => recordsOf(content).filter(isClientCall))
      .map(({ toolCallId }) => toolCallId);
    const reissued = await this.#dispatch.reissue(results, {
      listed: listedIn(request),
      takenIds,
      signal: request.abortSignal,
    });
    this.isCutShort = false;
    return reissued.map((call) => ({
      type: "tool-call",
      toolCallId: call.id,
      toolName: call.name,
      input: call.arguments,
    }));
  }

  async #withFiles(request: Wire): Promise<never> {
    const prompt = await withResultFiles(request.prompt as Wire[], this.#relay, {
      parts: partFormat,
      resultsIn: ({ role, content }) =>
        role === "tool" ? recordsOf(content).map(({ output }) => output?.value) : undefined,
    });
    return { ...request, prompt } as never;
  }

  async #receive(result: Wire, request: Wire): Promise<Wire[]> {
    const response = { ...readResult(result), sawFiles: holdsFiles(request.prompt) };
    this.isCutShort = isCutShort(response.stop);
    const passed = await this.#dispatch.receive(response, { listed: listedIn(request), signal: request.abortSignal });
    return recordsOf(result.content)
      .filter(isClientCall)
      .map((part, position) => ({ ...part, toolCallId: passed[position]?.id, input: passed[position]?.arguments }));
  }
}
