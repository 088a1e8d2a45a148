import type { LanguageModel, ToolSet } from "ai";
import type { Turn } from "../../../core/model/api.ts";
import { say } from "../../../core/model/text/phrase.ts";
import { cleanName } from "../../../core/results/invisible.ts";
import { modelError } from "../../../providers/errors.ts";
import { recordsOf, type Wire } from "../../../providers/reading.ts";
import { nonAnswerOf } from "../../../runs/agents/non-answers.ts";
import { modelFailure } from "../../../runs/ask.ts";
import { Relay, updates } from "../../relay.ts";
import { atRest, finalCall } from "../../waiting.ts";
import { governed } from "../governed.ts";
import { streamOf } from "../parts.ts";
import { callOf, isClientCall } from "../response.ts";
import type { Setting } from "./agent-speaker.ts";
import { type Answer, type Conversation, proposalsIn, type Speaker, type Wish, withOwnId } from "./conversation.ts";
import { historyOf, unansweredIn, unloggedStep, withoutPauses } from "./history.ts";
import type { CallPlace, Ending, Exchange, LogItem, Step } from "./log.ts";
import { chunksOf, type Reply } from "./reply.ts";
import { ChatRefusal } from "./request.ts";
import { partsOf, placeOf, proposedPart } from "./tool-parts.ts";

/** How long a new message waits for the answer before it. */
const busyWaitMs = 30_000;

export interface Loop extends Setting {
  model: LanguageModel;
  tools?: ToolSet;
  maxSteps: number;
  /** For `streamText`. */
  settings: Wire;
}

/** How a step ends the answer. One that made a call does not. */
function endingOf({ messages }: Step, finishReason: string): Ending | undefined {
  if (messages.some((message) => recordsOf(message.content).some(isClientCall))) return undefined;
  if (finishReason === "length") return { error: say("model_truncated").message };
  return finishReason === "content-filter" ? { error: say("model_declined").message } : {};
}

/** Answers through `governed` and `streamText`, one step at a time, so that each is stored before the next begins. */
export class ModelSpeaker implements Speaker {
  readonly #conversation: Conversation;
  readonly #loop: Loop;

  constructor(conversation: Conversation, loop: Loop) {
    this.#conversation = conversation;
    this.#loop = loop;
  }

  async answersTo(exchanges: readonly Exchange[]): Promise<Answer[]> {
    const { kernel, log } = this.#conversation;
    const answers: Answer[] = [];
    for (const exchange of exchanges) {
      const unlogged = await this.#unlogged(exchange);
      const steps = unlogged ? [...exchange.steps, unlogged] : exchange.steps;
      const answer: Answer = { steps, error: exchange.ending?.error };
      if (exchange === log.exchanges.at(-1) && !exchange.ending) {
        const calls = await Promise.all(unansweredIn(steps).map(({ callId }) => finalCall(kernel, callId)));
        answer.isAnswering = (await log.state()).isBusy;
        answer.resumes = !answer.isAnswering && calls.every((call) => call?.state !== "held");
      }
      answers.push(answer);
    }
    return answers;
  }

  async version(): Promise<undefined> {}

  async answer(wish: Wish, reply: Reply): Promise<void> {
    const { log } = this.#conversation;
    const wasFree = await log.whileLeased(wish.kind === "resume" ? 0 : busyWaitMs, async (lost) => {
      const isKnown = log.exchanges.some(({ id }) => id === wish.id);
      if (wish.kind === "new" && !isKnown) await this.#open(wish);
      const exchange = log.exchanges.at(-1);
      if (exchange?.id !== wish.id) return;
      if (wish.kind === "again") await log.append({ kind: "again", turn: wish.id, body: {} });
      reply.begin();
      await this.#goOn(exchange, reply, lost);
    });
    if (!wasFree && wish.kind !== "resume") {
      throw new ChatRefusal(409, "The last message is still being answered. Send this one again when that has ended.");
    }
  }

  async stop(exchange: Exchange): Promise<void> {
    const { log, actor } = this.#conversation;
    if (exchange.ending) return;
    await log.interrupt(exchange.id);
    // Last first, or the end of one would set running a call that is queued behind it.
    for (const { id } of (await proposalsIn(this.#conversation, exchange.id)).reverse()) {
      await actor.cancel(id, { reason: "The user stopped the answer." });
    }
  }

  #turn(id: string, { text, files }: Exchange["message"]): Turn {
    const { context, untrusted } = this.#loop;
    const { actor, id: conversation } = this.#conversation;
    return actor.turn({ conversation, id, prompt: text, attachments: files, context, untrusted });
  }

  async #unlogged(exchange: Exchange): Promise<Step | undefined> {
    return unloggedStep(this.#conversation, exchange, await proposalsIn(this.#conversation, exchange.id));
  }

  async #recover(exchange: Exchange): Promise<void> {
    const body = await this.#unlogged(exchange);
    if (body) await this.#conversation.log.append({ kind: "step", turn: exchange.id, body });
  }

  /** Gives the model a result for each call of the last step, as the ledger has it now. */
  async #resultsOf(exchange: Exchange, turn: Turn): Promise<LogItem[]> {
    const relay = new Relay(turn);
    const outputs: [string, Wire][] = [];
    for (const { id, name, callId } of unansweredIn(exchange.steps)) {
      const { result } = (await relay.deliver({ id, name }, { id: callId }, { shows: true, waits: false })) ?? {};
      if (result) outputs.push([id, { type: result.isError ? "error-text" : "text", value: result.text }]);
    }
    if (outputs.length === 0) return [];
    return [{ kind: "results", turn: exchange.id, body: { outputs: Object.fromEntries(outputs) } }];
  }

  async #open(wish: Wish & { kind: "new" }): Promise<void> {
    const { log } = this.#conversation;
    const turn = this.#turn(wish.id, wish.message);
    const before = log.exchanges.at(-1);
    if (before) await this.#recover(before);
    const results = before ? await this.#resultsOf(before, turn) : [];
    const body = { message: withOwnId(wish, log.exchanges), reports: await updates(turn) };
    await log.append(...results, { kind: "message", turn: wish.id, body });
  }

  async #goOn(exchange: Exchange, reply: Reply, lost: AbortSignal): Promise<void> {
    const { kernel, log } = this.#conversation;
    const turn = this.#turn(exchange.id, exchange.message);
    const end = (body: Ending): LogItem => ({ kind: "ended", turn: exchange.id, body });
    await this.#recover(exchange);
    for (let taken = 0; !exchange.ending && !lost.aborted && !kernel.closing.aborted; taken += 1) {
      const open = unansweredIn(exchange.steps);
      // After a step the pipeline has waited already. On resuming, an approved call is given time to finish.
      const waiting = { signal: lost, ...(taken > 0 && { timeoutMs: 0 }) };
      const calls = await Promise.all(open.map(({ callId }) => atRest(kernel, callId, waiting)));
      if (calls.some((call) => call?.state === "held")) return;
      reply.show(await partsOf(this.#conversation, exchange));
      const results = await this.#resultsOf(exchange, turn);
      if (results.length > 0 && !(await log.append(...results))) return;
      const { maxSteps } = this.#loop;
      const { step, ending } =
        taken < maxSteps
          ? await this.#step(exchange, turn, reply, lost)
          : { step: undefined, ending: { error: `The assistant reached its limit of ${maxSteps} steps.` } };
      const items: LogItem[] = step ? [{ kind: "step", turn: exchange.id, body: step }] : [];
      if (!(await log.append(...items, ...(ending ? [end(ending)] : [])))) return;
    }
  }

  async #step(
    exchange: Exchange,
    turn: Turn,
    reply: Reply,
    signal: AbortSignal,
  ): Promise<{ step?: Step; ending?: Ending }> {
    const { kernel, log } = this.#conversation;
    const { model, tools, settings } = this.#loop;
    const { streamText, readUIMessageStream } = await import("ai");
    let failure: { error: unknown } | undefined;
    const result = streamText({
      ...settings,
      ...(await governed(turn, { model, tools, messages: historyOf(log.exchanges) as never[] })),
      stopWhen: () => true,
      abortSignal: signal,
      onError: (event: { error: unknown }) => {
        failure ??= event;
      },
    });

    const places = new Map<string, CallPlace>();
    const ours = new Set<string>();
    const chunks: Wire[] = [];
    reply.beginStep();
    const stream: AsyncIterable<Wire> = result.toUIMessageStream({ sendStart: false, sendFinish: false });
    for await (const chunk of stream) {
      if (chunk.toolName !== undefined && kernel.tools.get(chunk.toolName)) ours.add(chunk.toolCallId);
      let passed =
        ours.has(chunk.toolCallId) || /-step$|^tool-approval|^(error|abort)$/.test(chunk.type) ? [] : [chunk];
      if (ours.has(chunk.toolCallId) && /^tool-input-(available|error)$/.test(chunk.type)) {
        const place = placeOf(kernel, callOf(chunk));
        const part = proposedPart(place, exchange.steps.length);
        places.set(part.toolCallId, place);
        passed = chunksOf(part);
        if (chunk.type === "tool-input-error") passed.push({ ...passed[0], ...chunk, toolCallId: part.toolCallId });
      }
      chunks.push(...passed);
      reply.write(...passed);
    }
    if (failure || signal.aborted) {
      reply.retract();
      if (!failure) return {};
      kernel.report(failure.error);
      const { message, provider } = modelFailure(modelError(failure.error)).error;
      return { ending: { error: message, isUnfit: provider === "context_full" || provider === "bad_request" } };
    }

    let parts: Wire[] = [];
    for await (const message of readUIMessageStream({ stream: streamOf(chunks as never[]) })) parts = message.parts;
    const logged = new Set(exchange.steps.flatMap(({ callIds }) => callIds));
    const calls = (await proposalsIn(this.#conversation, exchange.id)).filter(({ id }) => !logged.has(id));
    const step: Step = {
      parts: parts.map((part) => {
        const place = places.get(part.toolCallId);
        const call = place && calls.find(({ providerCallId }) => providerCallId === cleanName(place.id));
        if (call) return { ...place, callId: call.id };
        return place && part.state === "input-available" ? { ...part, ...unrecorded } : part;
      }),
      messages: withoutPauses(await result.responseMessages),
      callIds: calls.map(({ id }) => id),
    };
    const ending = endingOf(step, await result.finishReason);
    if (ending && ending.error === undefined && parts.every(({ type }) => type === "text" || type === "reasoning")) {
      const reading = { stop: "complete" as const, proposals: [], messages: [], text: await result.text };
      const nonAnswer = nonAnswerOf(reading, await new Relay(turn).specs());
      if (nonAnswer) {
        reply.retract();
        return { ending: { error: say(nonAnswer).message } };
      }
    }
    reply.wrote(parts);
    return { step: parts.length > 0 ? step : undefined, ending };
  }
}

const unrecorded = {
  state: "output-error",
  errorText: "The store failed while this call was being recorded, so its outcome is not known.",
};
