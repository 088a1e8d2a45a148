import type { LanguageModel, ToolSet } from "ai";
import type { Turn } from "../../../core/model/api.ts";
import type { Reading } from "../../../core/model/codec.ts";
import { say } from "../../../core/model/text/phrase.ts";
import { cleanName } from "../../../core/results/invisible.ts";
import { isRefusedAnswer, modelError } from "../../../providers/errors.ts";
import { refusedAnswer } from "../../../providers/model.ts";
import { recordsOf, type Wire } from "../../../providers/reading.ts";
import { endingOf } from "../../../runs/agents/loop.ts";
import { nonAnswerOf } from "../../../runs/agents/non-answers.ts";
import { Relay } from "../../relay.ts";
import { governed } from "../governed.ts";
import { streamOf } from "../parts.ts";
import { callOf, readResult } from "../response.ts";
import { type Conversation, proposalsIn } from "./conversation.ts";
import { historyOf, withoutPauses } from "./history.ts";
import type { CallPlace, Ending, Exchange, Step } from "./log.ts";
import { chunksOf, type Reply } from "./reply.ts";
import { ShownText } from "./shown-text.ts";
import { placeOf, proposedPart } from "./tool-parts.ts";

export interface ModelSettings {
  model: LanguageModel;
  tools?: ToolSet;
  /** For `streamText`. */
  settings: Wire;
}

export interface StepRequest extends ModelSettings {
  conversation: Conversation;
  exchange: Exchange;
  turn: Turn;
  reply: Reply;
  signal: AbortSignal;
}

/** With no `ending`, the answer goes on. */
export interface Taken {
  step?: Step;
  ending?: Ending;
}

/** After a failure, or a response that the provider says not to use, the page has nothing of the step. */
export type StepResult = ({ kind: "taken" } & Taken) | { kind: "failed"; error: unknown } | { kind: "discarded" };

const unrecorded = {
  state: "output-error",
  errorText: "The store failed while this call was being recorded, so its outcome is not known.",
};

/** How a response ends the answer, as it would end an agent's run. */
function endingAfter(reading: Reading<unknown>): Ending | undefined {
  const goesOn = reading.stop === "paused" || (reading.proposals.length > 0 && reading.stop !== "refused");
  return goesOn ? undefined : { error: endingOf(reading).error?.message };
}

/** Passes the SDK's chunks to the page, with the runtime's own parts for its tools. `places` has those by part id. */
async function relayChunks(
  { conversation: { kernel }, exchange }: StepRequest,
  stream: AsyncIterable<Wire>,
  page: ShownText,
): Promise<{ chunks: Wire[]; places: Map<string, CallPlace> }> {
  const places = new Map<string, CallPlace>();
  const ours = new Set<string>();
  const chunks: Wire[] = [];
  for await (const chunk of stream) {
    if (chunk.toolName !== undefined && kernel.tools.get(chunk.toolName)) ours.add(chunk.toolCallId);
    let passed = ours.has(chunk.toolCallId) || /-step$|^tool-approval|^(error|abort)$/.test(chunk.type) ? [] : [chunk];
    if (ours.has(chunk.toolCallId) && /^tool-input-(available|error)$/.test(chunk.type)) {
      const place = placeOf(kernel, callOf(chunk));
      const part = proposedPart(place, exchange.steps.length);
      places.set(part.toolCallId, place);
      passed = chunksOf(part);
      if (chunk.type === "tool-input-error") passed.push({ ...passed[0], ...chunk, toolCallId: part.toolCallId });
    }
    chunks.push(...passed);
    for (const each of passed) page.write(each);
  }
  return { chunks, places };
}

/** The step to store, in which each of the runtime's tool parts gives way to its call in the ledger. */
async function stepOf(
  { conversation, exchange }: StepRequest,
  parts: readonly Wire[],
  places: ReadonlyMap<string, CallPlace>,
  messages: Wire[],
): Promise<Step> {
  const logged = new Set(exchange.steps.flatMap(({ callIds }) => callIds));
  const calls = (await proposalsIn(conversation, exchange.id)).filter(({ id }) => !logged.has(id));
  return {
    parts: parts.map((part) => {
      const place = places.get(part.toolCallId);
      // A response that was discarded just before may have used the same id.
      const call = place && calls.findLast(({ providerCallId }) => providerCallId === cleanName(place.id));
      if (call) return { ...place, callId: call.id };
      return place && part.state === "input-available" ? { ...part, ...unrecorded } : part;
    }),
    messages,
    callIds: calls.map(({ id }) => id),
  };
}

/** Asks the model once, through `governed` and `streamText`, and writes its response to the page. */
export async function takeStep(request: StepRequest): Promise<StepResult> {
  const { conversation, turn, reply, signal, model, tools, settings } = request;
  const { streamText, readUIMessageStream } = await import("ai");
  let failure: { error: unknown } | undefined;
  const result = streamText({
    ...settings,
    ...(await governed(turn, { model, tools, messages: historyOf(conversation.log.exchanges) as never[] })),
    stopWhen: () => true,
    abortSignal: signal,
    onError: (event: { error: unknown }) => {
      failure ??= event;
    },
  });
  const retracted = (ended: StepResult): StepResult => {
    reply.retract();
    return ended;
  };

  reply.beginStep();
  const page = new ShownText((chunk) => reply.write(chunk));
  const stream = result.toUIMessageStream({ sendStart: false, sendFinish: false });
  const { chunks, places } = await relayChunks(request, stream, page);
  if (failure) {
    const isRefused = isRefusedAnswer(modelError(failure.error));
    return retracted(
      isRefused ? { kind: "taken", ending: endingAfter(refusedAnswer()) } : { kind: "failed", ...failure },
    );
  }
  if (signal.aborted) return retracted({ kind: "taken" });

  const messages = withoutPauses(await result.responseMessages);
  const finishReason = { unified: await result.finishReason, raw: await result.rawFinishReason };
  const content = messages.flatMap((message) => (message.role === "assistant" ? recordsOf(message.content) : []));
  const reading = { ...readResult({ content, finishReason }), messages };
  if (reading.stop === "discarded") return retracted({ kind: "discarded" });

  let given: Wire[] = [];
  for await (const message of readUIMessageStream({ stream: streamOf(chunks as never[]) })) given = message.parts;
  const { parts, isShown } = page.settle(given);
  const isWordsOnly = parts.every(({ type }) => type === "text" || type === "reasoning");
  const nonAnswer = isWordsOnly && nonAnswerOf(reading, await new Relay(turn).specs());
  if (nonAnswer) return retracted({ kind: "taken", ending: { error: say(nonAnswer).message } });

  // What is retracted here is shown again from the stored step.
  if (isShown) reply.wrote(parts);
  else reply.retract();
  const step = parts.length > 0 ? await stepOf(request, parts, places, messages) : undefined;
  return { kind: "taken", step, ending: endingAfter(reading) };
}
