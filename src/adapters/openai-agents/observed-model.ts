import { type Model, type ModelRequest, type ModelResponse, type StreamEvent, Usage } from "@openai/agents";
import { holdsFiles, type PartFormat } from "../../providers/files.ts";
import { stopOf } from "../../providers/openai/chat.ts";
import { countOf, isProviderTool, recordsOf, textOf, type Wire } from "../../providers/reading.ts";
import { isLedgerText, textForDenial } from "../denials.ts";
import type { Dispatch } from "../dispatch.ts";
import { withResultFiles } from "../files.ts";
import { originalIdOf, Unreissued } from "../reissue.ts";
import type { FrameworkCall, Relay } from "../relay.ts";
import { withProviderId } from "../reused-ids.ts";

export function callOf({ callId, name, arguments: given }: Wire): FrameworkCall {
  return { id: callId, name, arguments: given };
}

const isCall = (item: Wire): boolean => item.type === "function_call";
const isResult = (item: Wire): boolean => item.type === "function_call_result";
const resultText = ({ output }: Wire): string => textOf(output?.text ?? output);

function listedIn({ tools, handoffs }: ModelRequest): string[] {
  return [...tools, ...handoffs].map((tool: Wire) => tool.name ?? tool.toolName);
}

function callIdsIn({ input }: ModelRequest): string[] {
  return recordsOf(input)
    .filter(isCall)
    .map(({ callId }) => callId);
}

function callAnsweredBy(result: Wire, input: readonly Wire[]): FrameworkCall {
  return callOf(input.findLast((item) => isCall(item) && item.callId === result.callId) ?? result);
}

/** The results that follow the model's last response. */
function lastResults(input: readonly Wire[]): Wire[] {
  return input.slice(input.findLastIndex((item) => isCall(item) || item.role === "assistant") + 1).filter(isResult);
}

/** A copy of the input without the reissued calls, and with each one's result in place of its original's. */
function withoutReissues(input: readonly Wire[]): Wire[] {
  const history = new Unreissued({ idOf: (item) => item.callId, isResult });
  const kept = input.flatMap((item) => history.take(item) ?? []);
  // The SDK's ids are distinct in a whole run, so each group of results can be sorted afterwards.
  const groups: Wire[][] = [];
  for (const [position, item] of kept.entries()) {
    if (isResult(item) && isResult(kept[position - 1] ?? {})) groups.at(-1)?.push(item);
    else groups.push([item]);
  }
  return groups.flatMap((group) => history.inCallOrder(group));
}

/**
 * Tells the ledger of the calls that the SDK has just rejected. The SDK's history keeps its own words for them, so the
 * earlier ones are put right again in each request.
 */
async function recordRejections(input: readonly Wire[], relay: Relay, dispatch: Dispatch): Promise<void> {
  const latest = lastResults(input);
  for (const result of input.filter(isResult)) {
    const words = resultText(result);
    if (!dispatch.has(result.name) || isLedgerText(words)) continue;
    const call = callAnsweredBy(result, input);
    const answer = await (latest.includes(result) ? relay.withdraw(call, words) : relay.peek(call));
    const text = answer && textForDenial(answer, words);
    if (text) result.output = { type: "text", text };
  }
}

const partFormat: PartFormat<Wire> = {
  text: (text) => ({ type: "input_text", text }),
  image: ({ dataUrl }) => ({ type: "input_image", image: dataUrl }),
  pdf: ({ dataUrl, filename }) => ({ type: "input_file", file: dataUrl, filename }),
};

/** The request as the model is to get it, or else the calls that the SDK must first be given again. */
async function prepare(
  request: ModelRequest,
  relay: Relay,
  dispatch: Dispatch,
): Promise<{ request: ModelRequest; reissued?: undefined } | { reissued: never[] }> {
  if (typeof request.input === "string") return { request };
  const folded = withoutReissues(request.input);
  await recordRejections(folded, relay, dispatch);
  const results = isResult(folded.at(-1) ?? {}) ? lastResults(folded) : [];
  const news = await dispatch.reissue(
    results.map((result) => ({ call: callAnsweredBy(result, folded), told: resultText(result) })),
    { listed: listedIn(request), takenIds: callIdsIn(request), signal: request.signal },
  );
  // Where the provider keeps the history, the SDK would count this input as sent, so the news goes straight into it.
  if (request.previousResponseId || request.conversationId) {
    for (const result of results) {
      const text = news.find(({ id }) => originalIdOf(id) === result.callId)?.text;
      if (text) result.output = { type: "text", text };
    }
  } else if (news.length > 0) {
    const calls = news.map(({ id, text: _, ...call }) => ({ type: "function_call", callId: id, ...call }));
    return { reissued: calls as never[] };
  }
  const input = await withResultFiles(folded.map(withProviderId), relay, {
    parts: partFormat,
    resultsIn: (item) => (isResult(item) ? [resultText(item)] : undefined),
  });
  return { request: { ...request, input } as ModelRequest };
}

/** Shows each response to `dispatch` as the model gave it, before the SDK parses it. */
export function observedModel(model: Model, relay: Relay, dispatch: Dispatch): Model {
  /** `finishReason` is that of Chat Completions, which the SDK passes over when there are calls. */
  async function receive(request: ModelRequest, response: Wire, finishReason: unknown): Promise<never[]> {
    const output = recordsOf(response.output);
    const parts = output.flatMap((item) => (item.type === "message" ? recordsOf(item.content) : []));
    const isIncomplete = [response.providerData, ...output.filter(isCall)].some(
      (item) => item?.status === "incomplete",
    );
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
      { listed: listedIn(request), takenIds: callIdsIn(request), signal: request.signal },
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
      const prepared = await prepare(request, relay, dispatch);
      if (prepared.reissued) return { output: prepared.reissued, usage: new Usage() };
      const response = await model.getResponse(prepared.request);
      return {
        ...response,
        output: await receive(request, response, response.providerData?.choices?.[0]?.finish_reason),
      };
    },
    async *getStreamedResponse(request: ModelRequest): AsyncIterable<StreamEvent> {
      const prepared = await prepare(request, relay, dispatch);
      if (prepared.reissued) {
        const usage = { requests: 0, inputTokens: 0, outputTokens: 0, totalTokens: 0 };
        yield { type: "response_started" };
        yield { type: "response_done", response: { id: "", usage, output: prepared.reissued } };
        return;
      }
      let finishReason: unknown;
      for await (const event of model.getStreamedResponse(prepared.request)) {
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
