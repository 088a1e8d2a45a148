import type { TurnOptions } from "../../../core/model/api.ts";
import type { RunEvent } from "../../../runs/api.ts";
import { type LogEntry, readLog } from "../../../runs/log.ts";
import { readRun } from "../../../runs/record.ts";
import { type Answer, type Conversation, proposalsIn, type Speaker, type Wish, withOwnId } from "./conversation.ts";
import { type Exchange, hasActed, type LogItem } from "./log.ts";
import type { Reply } from "./reply.ts";
import { partsOf, placeOf } from "./tool-parts.ts";

export type Setting = Pick<TurnOptions, "context" | "untrusted">;

/** An agent's history only grows, and the same question again would read as a wish for the same change again. */
const askedAgain =
  "Write your answer to my last message again, or finish it. This is no new request: what has been done stands, so repeat no change.";

/** Answers through one of the runtime's agents. Its runs go on in the background, and hold their own history. */
export class AgentSpeaker implements Speaker {
  readonly #conversation: Conversation;
  readonly #agent: string;
  readonly #setting: Setting;

  constructor(conversation: Conversation, agent: string, setting: Setting) {
    this.#conversation = conversation;
    this.#agent = agent;
    this.#setting = setting;
  }

  async answersTo(exchanges: readonly Exchange[]): Promise<Answer[]> {
    const { kernel } = this.#conversation;
    const logs = new Map<string, LogEntry<"answer">[]>();
    const answers: Answer[] = [];
    for (const { runs } of exchanges) {
      let answer: Answer = { steps: [] };
      for (const runId of runs) {
        const run = await readRun(kernel, runId);
        if (!run) continue;
        const { log, ending } = run.body;
        const entries = logs.get(log) ?? (await readLog(kernel, log, { kinds: ["answer"] }));
        logs.set(log, entries);
        const isWanted = ending?.reason === "superseded" || ending?.reason === "cancelled";
        answer = {
          steps: [...answer.steps.filter(hasActed), ...(await this.#stepsOf(runId, entries))],
          error: isWanted ? undefined : ending?.error?.message,
          isAnswering: run.state === "running",
        };
      }
      answers.push(answer);
    }
    return answers;
  }

  async version(): Promise<unknown> {
    const { kernel, log } = this.#conversation;
    const runId = await log.lastRun();
    return runId && (await readRun(kernel, runId))?.version;
  }

  async answer(wish: Wish, reply: Reply): Promise<void> {
    const { actor, log } = this.#conversation;
    if (wish.kind === "new") return this.#relay(wish.id, await this.#ask(wish), reply);
    const exchange = log.exchanges.find(({ id }) => id === wish.id) as Exchange;
    const runId = exchange.runs.at(-1) ?? "";
    const run = await actor.getRun(runId);
    // A run that is still open is shown as it stands, since a new one would withdraw what it waits for.
    if (wish.kind === "resume" || (run && !run.finishedAt)) return this.#relay(wish.id, actor.runEvents(runId), reply);

    const [answer] = await this.answersTo([exchange]);
    const { text, files } = exchange.message;
    const request = answer?.steps.length ? { prompt: askedAgain } : { prompt: text, attachments: files };
    const events = await this.#start(`${wish.id}-${exchange.runs.length}`, request, wish.id, []);
    return this.#relay(wish.id, events, reply);
  }

  async stop({ runs }: Exchange): Promise<void> {
    await this.#conversation.actor.cancelRun(runs.at(-1) ?? "");
  }

  async #stepsOf(runId: string, entries: readonly LogEntry<"answer">[]): Promise<Answer["steps"]> {
    const { kernel } = this.#conversation;
    const calls = await proposalsIn(this.#conversation, runId);
    return entries
      .filter(({ turn }) => turn === runId)
      .map(({ body: { response, reading } }) => {
        const places = reading.proposals.map((proposal, position) => {
          const call = calls.find((each) => each.response === response && each.position === position);
          return placeOf(kernel, proposal, call?.id);
        });
        return { parts: [...(reading.text ? [{ type: "text", text: reading.text, state: "done" }] : []), ...places] };
      })
      .filter(({ parts }) => parts.length > 0);
  }

  #ask(wish: Wish & { kind: "new" }): Promise<AsyncIterable<RunEvent>> {
    const message = withOwnId(wish, this.#conversation.log.exchanges);
    const asked = { kind: "message" as const, turn: wish.id, key: wish.id, body: { message } };
    return this.#start(wish.id, { prompt: message.text, attachments: message.files }, wish.id, [asked]);
  }

  /** Starts a run and notes it in the log. The same `id` gives the same run, so a request that is sent twice is one. */
  async #start(id: string, request: object, turn: string, items: LogItem[]): Promise<AsyncIterable<RunEvent>> {
    const { actor, log, id: conversation } = this.#conversation;
    const events = actor
      .stream(this.#agent, { ...this.#setting, ...request, conversation, id })
      [Symbol.asyncIterator]();
    const { runId } = (await events.next()).value as RunEvent;
    await log.append(...items, { kind: "run", turn, key: runId, body: { runId } });
    return { [Symbol.asyncIterator]: () => events };
  }

  async #relay(id: string, events: AsyncIterable<RunEvent>, reply: Reply): Promise<void> {
    const conversation = this.#conversation;
    const exchange = conversation.log.exchanges.find((each) => each.id === id) as Exchange;
    const [before] = await this.answersTo([{ ...exchange, runs: exchange.runs.slice(0, -1) }]);
    const count = (steps: Answer["steps"] = []): number => steps.flatMap(({ parts }) => parts).length;
    const show = async (): Promise<number> => {
      const [answer = { steps: [] }] = await this.answersTo([exchange]);
      reply.show(await partsOf(conversation, answer));
      return count(answer.steps);
    };
    reply.begin();
    // The store can be ahead of the events. A delta is stale until they have told of every part that is shown.
    let told = count(before?.steps.filter(hasActed));
    let shown = await show();
    for await (const event of events) {
      if (event.type === "text" || event.type === "call") told += 1;
      if (event.type === "retry") reply.retract();
      else if (event.type !== "delta") shown = told < shown ? shown : await show();
      else if (told === shown) reply.draft(event.text);
    }
  }
}
