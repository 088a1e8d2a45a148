import type { Kernel, KernelTurn } from "../../core/kernel.ts";
import type { Reading } from "../../core/model/codec.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { isFinal } from "../../core/model/outcome.ts";
import type { Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import { describeCause } from "../../core/results/redact.ts";
import { type Asking, isUnfitRequest, modelFailure } from "../ask.ts";
import { awaitCalls, callsOf, withdraw } from "../calls.ts";
import { Interrupted, type Lease, type Seen, type Verdict } from "../lease.ts";
import type { LogBodies, LogEntry, Prefix } from "../log.ts";
import { stageOpening, withoutTexts } from "../opening.ts";
import { withoutOutput } from "../outputs.ts";
import { type Ending, type Skipped, type StoredRequest, stopped } from "../record.ts";
import { quoteUntrusted } from "../values.ts";
import type { LiveEvent } from "../watchers.ts";
import { type Fitted, FittedAsk } from "./compaction.ts";
import { type Agent, type AgentLimits, defaultAgentLimits } from "./definition.ts";
import { asTraced, loggedAnswer, promptTemplate } from "./entries.ts";
import { History, type Part } from "./history.ts";
import { instructionsFor, readInstructions, shareInstructions } from "./instructions.ts";
import { askAgainText, mostNonAnswers, type NonAnswer, nonAnswerOf } from "./non-answers.ts";
import { Progress } from "./progress.ts";

export interface AgentTask {
  agent: Agent;
  principal: Principal;
  stream: string;
  history: readonly LogEntry[];
  /** What comes before `history`. */
  skipped?: Skipped & { prefix?: Prefix };
  /** Used unless the history shows that this run has begun. */
  request: StoredRequest | undefined;
  limits?: Partial<AgentLimits>;
  /** The workflow step that runs it. `request` was then written by code. */
  step?: string;
}

type Answer = LogBodies["answer"];

/** One pass of an agent: from wherever its history stands, until it finishes, stops or waits. */
export class AgentLoop {
  readonly #lease: Lease;
  readonly #task: AgentTask;
  readonly #limits: AgentLimits;
  readonly #progress: Progress;
  readonly #history: History;
  /** Aborts the request to the model. */
  readonly #asking = new AbortController();
  /** Aborts calls. Closing the process does not, since that would turn a change under way into an unknown one. */
  readonly #calling = new AbortController();
  #prefix: Prefix | undefined;
  #instructions = "";
  #request: StoredRequest | undefined;
  #begun = false;
  /** The journal names this log, so a trace finds the answers here. A run that began under format 1 has no such entry. */
  #isNamed = true;
  /** The stored answer that has no results yet. */
  #unanswered: Answer | undefined;
  /** That answer has just come, and has not been handled before. */
  #isFresh = false;
  #toldOfOpenCalls: boolean;
  #stop: Ending | undefined;
  #interrupted = false;
  #outcomes: Outcome[] | undefined = [];

  constructor(lease: Lease, task: AgentTask) {
    this.#lease = lease;
    this.#task = task;
    this.#request = task.request;
    this.#limits = { ...defaultAgentLimits, ...task.agent.limits, ...task.limits };
    this.#progress = new Progress(this.#limits, lease.kernel.tools);
    this.#history = new History(task.stream, task.skipped);
    this.#prefix = task.skipped?.prefix;
    this.#toldOfOpenCalls = task.skipped?.toldOfOpenCalls ?? false;
    for (const entry of task.history) this.#recall(entry);
  }

  /** What a later pass need not read. */
  get skippable(): Skipped | undefined {
    const { replaced } = this.#history;
    return replaced && { ...replaced, toldOfOpenCalls: this.#toldOfOpenCalls };
  }

  get seen(): Seen {
    return { text: this.#progress.text, outcomes: this.#outcomes };
  }

  /** Withdraws the open calls, gives each its result, and ends this way. */
  stop(ending: Ending): void {
    this.#stop ??= ending;
    this.#asking.abort();
    this.#calling.abort();
  }

  /** Makes `run` reject at the next step, with the history left as it is. */
  interrupt(): void {
    this.#interrupted = true;
    this.#asking.abort();
  }

  async run(): Promise<Verdict> {
    const { timeMs } = this.#limits;
    const cancelTimer = this.#lease.kernel.clock.after(Math.max(0, timeMs - this.#progress.elapsedMs), () =>
      this.stop(stopped("time_limit", say("agent_time_limit", { timeMs }))),
    );
    try {
      return await this.#loop();
    } finally {
      cancelTimer();
    }
  }

  #recall(entry: LogEntry): void {
    const ours = entry.turn === this.#lease.id;
    if (entry.kind === "prompt") {
      this.#prefix ??= entry.body.prefix;
      if (ours) [this.#begun, this.#request, this.#outcomes] = [true, entry.body, undefined];
      if (ours) this.#isNamed = entry.body.opening !== undefined;
    } else if (entry.kind === "answer") {
      const { reading, nonAnswer } = entry.body;
      this.#unanswered = reading.proposals.length > 0 ? entry.body : undefined;
      if (ours) this.#progress.answered(entry.body);
      if (ours && !this.#unanswered && !nonAnswer && reading.stop !== "paused") this.#stop = endingOf(reading);
    } else if (entry.kind === "results") {
      const { outcomes, elapsedMs } = entry.body;
      if (ours) this.#progress.settled(this.#unanswered?.reading.proposals ?? [], outcomes, elapsedMs);
      this.#toldOfOpenCalls ||= !outcomes.every(isFinal);
      this.#unanswered = undefined;
    } else if (entry.kind === "compacted" && ours) this.#progress.spent(entry.body.usage);
    this.#history.recall(entry);
  }

  async #loop(): Promise<Verdict> {
    const { codec } = this.#task.agent.model;
    if (this.#prefix && this.#prefix.codec !== codec.name) {
      await this.#withdraw("The agent's model changed.");
      return stopped("code_changed", say("codec_changed", { stored: this.#prefix.codec, current: codec.name }));
    }
    if (this.#prefix) this.#instructions = await readInstructions(this.#lease.kernel, this.#prefix);
    const turn = this.#openTurn();
    const unfit = this.#begun ? undefined : (this.#stop ?? (await this.#begin(turn)));
    if (unfit) return unfit;

    for (;;) {
      if (this.#interrupted) throw new Interrupted();
      const verdict = this.#unanswered
        ? await this.#handle(turn, this.#unanswered)
        : (this.#stop ?? this.#progress.limit() ?? (await this.#ask(turn)));
      if (!verdict) continue;
      // A last answer ends the turn by itself.
      if ("status" in verdict && verdict.error && this.#toldOfOpenCalls) await turn.end();
      return verdict;
    }
  }

  /** What provenance is told. Code wrote a step's prompt, so that must not pass as the user's. */
  #declared(): Pick<StoredRequest, "prompt" | "untrusted"> {
    const { prompt, untrusted } = this.#request ?? {};
    return this.#task.step === undefined ? { prompt, untrusted } : { untrusted };
  }

  #openTurn(): KernelTurn {
    const { kernel, body, id, record } = this.#lease;
    const { agent, step } = this.#task;
    return kernel.turn(body.identity, {
      conversation: body.conversation,
      id,
      runId: id,
      context: body.context,
      listing: step === undefined ? agent.name : nameOf(id, step),
      tools: allowListOf(kernel, agent),
      readsOnly: !agent.tools,
      detached: step !== undefined,
      ...this.#declared(),
      openedFor: this.#isNamed ? record.owner : undefined,
    });
  }

  async #begin(turn: KernelTurn): Promise<Ending | undefined> {
    const lease = this.#lease;
    const { agent, principal, history, step, stream } = this.#task;
    const { codec } = agent.model;
    const opening = stageOpening(lease, { ...this.#declared(), log: stream });
    try {
      if (!this.#prefix) this.#instructions = await instructionsFor(lease.kernel, agent, principal);
    } catch (cause) {
      lease.kernel.report(cause);
      const error = { code: "INTERNAL", ...say("instructions_failed"), detail: describeCause(cause) } as const;
      return { status: "failed", reason: "error", error };
    }
    const prefix = this.#prefix ? undefined : await this.#newPrefix();
    // An earlier run ended without a word, as when its principal was removed. Its calls still need their results.
    if (this.#unanswered) {
      const { proposals } = this.#unanswered.reading;
      const text = "No result was recorded for this call. It may have run: check before you propose it again.";
      const messages = codec.results(proposals.map(({ id, name }) => ({ id, name, text, isError: true })));
      this.#tell("results", { ids: [], outcomes: [], messages, elapsedMs: 0 });
      this.#unanswered = undefined;
    }
    await this.#tellUpdates(turn);
    const { prompt = "", untrusted = [], attachments } = this.#request ?? {};
    const messages = [codec.userMessage([...untrusted.map(quoteUntrusted), prompt].join("\n\n"), attachments)];
    this.#prefix ??= prefix;
    this.#begun = true;
    const request = { ...this.#request, attachments: attachments?.map((file) => ({ ...file, data: "" })) };
    this.#history.add({ kind: "prompt", turn: lease.id, body: { ...request, messages } });
    const logged = { ...withoutTexts(request, opening), ...(step && { prompt }) };
    lease.append(stream, "prompt", { ...logged, messages: [], template: promptTemplate(messages, request), prefix });
    if (step === undefined) lease.change({ request: undefined, logStart: history.at(-1)?.sequence ?? 0 });
    return undefined;
  }

  async #newPrefix(): Promise<Prefix> {
    const { agent, step } = this.#task;
    // A function, or a workflow's code, may have written something about this user.
    const isShared = step === undefined && typeof agent.instructions === "string";
    const instructions = isShared
      ? await shareInstructions(this.#lease.kernel, this.#instructions)
      : this.#instructions;
    return { codec: agent.model.codec.name, instructions };
  }

  #tell<Kind extends "results" | "updates">(kind: Kind, body: LogBodies[Kind]): void {
    this.#history.add({ kind, turn: this.#lease.id, body } as Part);
    this.#lease.append(this.#task.stream, kind, body);
  }

  async #tellUpdates(turn: KernelTurn): Promise<void> {
    if (!this.#toldOfOpenCalls) return;
    const messages = await turn.updates(this.#task.agent.model.codec);
    if (messages.length === 0) return;
    this.#tell("updates", { messages });
    await this.#lease.commit();
  }

  async #ask(turn: KernelTurn): Promise<Ending | undefined> {
    const lease = this.#lease;
    const { clock } = lease.kernel;
    const { agent, step, stream } = this.#task;
    const response =
      step === undefined ? `answer-${this.#progress.steps}` : nameOf("agent", step, this.#progress.steps);
    if (this.#progress.steps > 0) await this.#tellUpdates(turn);
    const tools = await turn.specs();
    const streamed = step === undefined && lease.watchers.wantDeltas(lease.id);
    // Readers must have what came before the deltas. The request itself need not wait for it.
    const stored = streamed ? lease.commit() : Promise.resolve(lease.commitSoon());
    const isStored = stored.then(
      () => true,
      () => false,
    );
    const publish = (event: LiveEvent): void =>
      void isStored.then((isSo) => isSo && lease.watchers.notify(lease.id, event));
    const startedAt = clock.now();
    const asking: Asking = {
      clock,
      random: () => lease.kernel.random(),
      spend: (usage) => lease.spend(usage),
      onRetry: (attempt) => publish({ type: "retry", attempt, response }),
    };
    let fitted: Fitted;
    try {
      fitted = await new FittedAsk(lease, agent, this.#history, asking).run({
        instructions: this.#instructions,
        tools,
        signal: this.#asking.signal,
        onText: streamed ? (text) => publish({ type: "delta", text, response }) : undefined,
      });
    } catch (cause) {
      await stored;
      if (this.#interrupted) throw new Interrupted();
      if (this.#stop) return this.#stop;
      lease.kernel.report(cause);
      const failure = modelFailure(cause);
      const isUnfit = isUnfitRequest(failure.error);
      // Kept, one oversized message would fail every later request in the conversation.
      if (isUnfit && this.#progress.steps === 0 && !step) lease.append(stream, "retracted", { reason: failure.reason });
      return { status: "failed", ...failure };
    }

    const { reading, compaction, standIns } = fitted;
    const answer = { response, reading, elapsedMs: clock.now() - startedAt };
    await stored;
    if (standIns) {
      Object.assign(this.#history.standIns, standIns);
      lease.append(stream, "withheld", standIns);
    }
    if (compaction) {
      this.#history.compaction = compaction;
      this.#progress.spent(compaction.usage);
      lease.append(stream, "compacted", compaction);
    }
    const nonAnswer = nonAnswerOf(reading, tools);
    if (!nonAnswer) return this.#take(turn, answer);
    asking.onRetry?.(this.#progress.nonAnswers + 2);
    await this.#setAside(turn, answer, nonAnswer);
    return undefined;
  }

  /** Only the trace keeps the response. A model that was sent its own markup again would copy it. */
  async #setAside(turn: KernelTurn, { response, reading, elapsedMs }: Answer, nonAnswer: NonAnswer): Promise<void> {
    const { codec } = this.#task.agent.model;
    await turn.handleReading(codec, { ...reading, stop: "discarded" }, { response, latencyMs: elapsedMs });
    const isLast = this.#progress.nonAnswers + 1 >= mostNonAnswers;
    const messages = isLast ? [] : [codec.userMessage(askAgainText(nonAnswer))];
    const answer = { response, reading: { ...reading, text: "", messages }, elapsedMs, nonAnswer };
    this.#note(answer);
    this.#lease.append(this.#task.stream, "answer", loggedAnswer(answer));
  }

  #note(answer: Answer): void {
    this.#progress.answered(answer);
    this.#history.add({ kind: "answer", turn: this.#lease.id, body: answer });
  }

  async #take(turn: KernelTurn, given: Answer): Promise<Ending | undefined> {
    const lease = this.#lease;
    const { agent, step, stream } = this.#task;
    const { codec } = agent.model;
    const { response, reading, elapsedMs: latencyMs } = given;
    const standsFor = this.#isNamed ? await turn.logged(codec, reading, response, latencyMs) : undefined;
    const answer = standsFor ? asTraced(given, standsFor.entry.body) : given;
    const log = (): void => lease.append(stream, "answer", loggedAnswer(answer), { standsFor });
    this.#note(answer);
    if (reading.proposals.length > 0) {
      log();
      // Each call's own record is flushed before a change is sent or a result is given.
      await lease.commit({ flushLater: !lease.watchers.wantDeltas(lease.id) });
      [this.#unanswered, this.#isFresh] = [answer, true];
      return undefined;
    }
    const ended = turn.handleReading(codec, reading, { response, latencyMs, isLogged: this.#isNamed });
    // With no earlier hold of this agent's to cancel, what this writes can share a disk flush with the run's ending.
    if (this.#toldOfOpenCalls || step || reading.stop === "paused") await ended;
    else lease.beside(ended);
    log();
    return reading.stop === "paused" ? undefined : endingOf(reading);
  }

  async #handle(turn: KernelTurn, answer: Answer): Promise<Verdict | undefined> {
    const { response, reading, elapsedMs: latencyMs, traced } = answer;
    const lease = this.#lease;
    const { agent, stream, step } = this.#task;
    const { codec } = agent.model;
    const overLimit = this.#progress.callLimit();
    if (overLimit) this.stop(overLimit);
    const stop = this.#stop;
    if (stop) await this.#withdraw(stop.error?.message ?? "The run stopped.");

    const startedAt = lease.kernel.clock.now();
    const options = { response, latencyMs, isLogged: !!traced, isNew: this.#isFresh, signal: this.#calling.signal };
    this.#isFresh = false;
    const handled = await turn.handleReading(codec, reading, options);
    const { outcomes } = handled;
    const ids = reading.proposals.map(({ id }) => id);
    const open = outcomes.filter((outcome) => !isFinal(outcome));
    const superseded = step === undefined && lease.body.ahead !== undefined;
    if (open.length > 0 && !stop) {
      if (this.#stop) return undefined;
      if (!superseded) {
        // A change may be queued behind an earlier turn's hold, which only this turn's end would withdraw.
        if (this.#toldOfOpenCalls && open.some(({ status }) => status === "pending")) await turn.end();
        const waitingFor = await awaitCalls(lease, open, step);
        if (!waitingFor) return undefined;
        const state = nameOf(lease.id, response, ...outcomes.map(({ callId, status }) => callId + status));
        lease.append(stream, "open", { ids, outcomes: outcomes.map(withoutOutput) }, { key: state });
        this.#outcomes?.push(...outcomes);
        return { waitingFor };
      }
    }

    const elapsedMs = lease.kernel.clock.now() - startedAt;
    const warnings = this.#progress.settled(reading.proposals, outcomes, elapsedMs);
    const messages = warnings.some(Boolean)
      ? codec.results(
          await Promise.all(
            reading.proposals.map(async (proposal, position) => {
              const result = await turn.resultFor(proposal, outcomes[position] as Outcome);
              return warnings[position] ? { ...result, text: `${result.text}\n\n${warnings[position]}` } : result;
            }),
          ),
        )
      : handled.messages.slice(reading.messages.length);
    this.#tell("results", { ids, outcomes: outcomes.map(withoutOutput), messages, elapsedMs });
    this.#outcomes?.push(...outcomes);
    this.#unanswered = undefined;
    if (stop) return stop;
    if (open.length > 0) return stopped("superseded", say("run_superseded"));
    return reading.stop === "refused" ? endingOf(reading) : undefined;
  }

  async #withdraw(reason: string): Promise<void> {
    const response = this.#unanswered?.response;
    const calls = await callsOf(this.#lease.kernel, this.#lease.record);
    const own = this.#task.step === undefined ? calls : calls.filter((call) => call.response === response);
    await withdraw(this.#lease.kernel, this.#lease.record, own, reason);
  }
}

function allowListOf(kernel: Kernel, { tools, skills }: Agent): string[] | undefined {
  const skillTools = kernel.skills?.tools.map(({ name }) => name) ?? [];
  if (skills !== false) return tools && [...tools, ...skillTools];
  if (tools || skillTools.length === 0) return tools && [...tools];
  return kernel.tools.list().flatMap(({ definition: { name } }) => (skillTools.includes(name) ? [] : [name]));
}

export function endingOf({ stop }: Reading<unknown>): Ending {
  if (stop === "refused") return stopped("model_refused", say("model_declined"));
  if (stop === "truncated") return stopped("model_truncated", say("model_truncated"));
  return { status: "completed", reason: "finished" };
}
