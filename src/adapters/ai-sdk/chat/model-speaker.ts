import type { Turn } from "../../../core/model/api.ts";
import type { Wire } from "../../../providers/reading.ts";
import { Relay, updates } from "../../relay.ts";
import { atRest, finalCall } from "../../waiting.ts";
import type { Setting } from "./agent-speaker.ts";
import { askForStep } from "./asking.ts";
import { type Answer, type Conversation, proposalsIn, type Speaker, type Wish, withOwnId } from "./conversation.ts";
import { outputOf, unansweredIn, unloggedStep } from "./history.ts";
import type { Ending, Exchange, LogItem, Step } from "./log.ts";
import type { ModelSettings } from "./model-step.ts";
import type { Reply } from "./reply.ts";
import { ChatRefusal } from "./request.ts";
import { partsOf } from "./tool-parts.ts";

/** How long a new message waits for the answer before it. */
const busyWaitMs = 30_000;

export interface Loop extends Setting, ModelSettings {
  maxSteps: number;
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
      if (result) outputs.push([id, outputOf(result)]);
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
          ? await askForStep({ ...this.#loop, conversation: this.#conversation, exchange, turn, reply, signal: lost })
          : { step: undefined, ending: { error: `The assistant reached its limit of ${maxSteps} steps.` } };
      const items: LogItem[] = step ? [{ kind: "step", turn: exchange.id, body: step }] : [];
      if (!(await log.append(...items, ...(ending ? [end(ending)] : [])))) return;
    }
  }
}
