import type { Identity, Kernel, KernelTurn } from "../core/kernel.ts";
import type { Turn } from "../core/model/api.ts";
import type { Call } from "../core/model/call.ts";
import type { Codec, ModelResult, Reading } from "../core/model/codec.ts";
import { DefinitionError } from "../core/model/errors.ts";
import type { FileData } from "../core/model/file.ts";
import type { Outcome } from "../core/model/outcome.ts";
import { ownerOf, streamOf } from "../core/model/principal.ts";
import type { Proposal, ToolSpec } from "../core/model/tool.ts";
import { cleanName } from "../core/results/invisible.ts";
import { argumentsObject, type Wire } from "../providers/reading.ts";
import { looseForm } from "../providers/schema/loose.ts";
import { type Internals, identityKey, internalsKey } from "../runtime/internals.ts";
import { defaultDenial } from "./denials.ts";
import { originalIdOf, reissuedId, replacementPauseId } from "./reissue.ts";
import { atRest } from "./waiting.ts";

/** What a framework's pause shows. Quote `id` and `digest` to `approve`. */
export type ShownApproval = Extract<Outcome, { status: "held" }>["approval"];

export type FrameworkCall = Proposal & { id: string };
export type FrameworkResponse = Omit<Reading<never>, "messages">;

export interface Answer {
  outcome: Outcome;
  result: ModelResult;
}

export interface Asking {
  signal?: AbortSignal;
  /** The framework will pause if the answer is a hold. Otherwise a hold that nobody has seen is left as unseen. */
  shows?: boolean;
}

/** How many of a conversation's latest calls to one tool are searched for the one that a pause stands for. */
const pauseSearchDepth = 1000;

/** Leaves results as they are, for a framework to put into its own messages. */
const bareCodec: Codec<never, never, ModelResult> = {
  name: "framework",
  tools: () => [],
  toolChoice: (choice) => choice,
  read: () => Promise.reject(new TypeError("A framework reads its own responses.")),
  restoreArguments: (parsed) => parsed,
  results: (results) => [...results],
  userMessage: (text) => ({ id: "", name: "", text, isError: false }),
};

/** Reports, once, the calls that have settled since the model was told that they were open. Put it before the prompt. */
export async function updates(turn: Turn): Promise<{ role: "user"; content: string }[]> {
  return (await turn.updates(bareCodec)).map(({ text }) => ({ role: "user", content: text }));
}

/** The requester's own call that a queued one waits for. */
export function blockerOf(outcome: Outcome): string | undefined {
  return outcome.status === "pending" ? outcome.waitsFor?.callId : undefined;
}

/**
 * Stands between one turn and a framework. A framework runs tools one by one, where the pipeline takes a response
 * whole; and it resumes from state that anyone may have edited, where only the ledger says what was approved.
 */
export class Relay {
  readonly #turn: KernelTurn;
  readonly #kernel: Kernel;
  readonly #identity: Identity;

  constructor(turn: Turn) {
    const hidden = turn as KernelTurn & { [internalsKey]?: Internals; [identityKey]?: Identity };
    if (!hidden?.[internalsKey] || !hidden[identityKey]) {
      throw new TypeError("Expected what runtime.as(id).turn({ conversation }) returned.");
    }
    this.#turn = hidden;
    this.#kernel = hidden[internalsKey].kernel;
    this.#identity = hidden[identityKey];
  }

  /** Tells this turn from every other that is open in the process. */
  get scope(): string {
    return JSON.stringify([this.#identity.id, this.#turn.conversation, this.#turn.id]);
  }

  /** The conversation's tools. The provider is unknown here, so their schemas take the form that all accept. */
  async specs(): Promise<ToolSpec[]> {
    return (await this.#turn.specs()).map((spec) => ({ ...spec, inputSchema: looseForm(spec.inputSchema) }));
  }

  isRegistered(name: string): boolean {
    return this.#kernel.tools.get(name) !== undefined;
  }

  /** Two tools of one name would leave it to chance whether a call is checked. */
  checkHostTools(names: readonly string[]): void {
    const shared = names.find((name) => this.isRegistered(name));
    if (shared !== undefined) {
      throw new DefinitionError(`Tool "${shared}" is given to both the framework and the runtime. Keep the runtime's.`);
    }
  }

  /** Answers by call id. With the `key` of an earlier response, it gives the same calls as they now stand. */
  async handle(
    response: FrameworkResponse,
    options: { key?: string; signal?: AbortSignal; unregistered?: "return" } = {},
  ): Promise<Map<string, Answer>> {
    const { key = this.#kernel.newId("response"), ...rest } = options;
    const handled = await this.#turn.handleReading(
      bareCodec,
      { ...response, messages: [] },
      { ...rest, response: key, isResumed: true },
    );
    // A change may be queued behind an earlier turn's hold. Were that withdrawn only by the model's last answer, this
    // change would be held when the framework can no longer pause.
    const own = handled.outcomes.map(({ callId }) => callId);
    const blockers = handled.outcomes.flatMap((outcome) => blockerOf(outcome) ?? []);
    if (blockers.some((callId) => !own.includes(callId))) await this.#turn.end();
    return new Map(
      handled.messages.map((result, position) => [
        result.id,
        { result, outcome: handled.outcomes[position] as Outcome },
      ]),
    );
  }

  /** An answer as the ledger now has it. A call that was approved, or has left its queue, is given time to finish. */
  async refresh(call: FrameworkCall, answer: Answer, asking: Asking = {}): Promise<Answer> {
    const { status } = answer.outcome;
    const [stored] = status === "held" || status === "pending" ? await this.storedAs(call) : [];
    if (!stored) return answer;
    // The pipeline has already waited as long as it should for a call that nothing held up.
    const waits = blockerOf(answer.outcome) !== undefined || (await this.#wasHeld(stored));
    return (await this.deliver(call, stored, { ...asking, waits })) ?? answer;
  }

  /** The answer to a call for which the framework paused, perhaps in another process. It proposes nothing. */
  async resume(call: FrameworkCall, asking: Asking = {}): Promise<Answer | undefined> {
    const stored = await this.#findPaused(call);
    return stored && this.deliver(call, stored, asking);
  }

  /**
   * The answer that takes the place of `told`, if that has a call as queued or held and it has moved on since, with the
   * id to reissue the call under. `takenIds` are the call ids in the framework's history.
   */
  async newsOf(
    call: FrameworkCall,
    told: Wire,
    { takenIds, signal }: { takenIds: readonly string[]; signal?: AbortSignal },
  ): Promise<{ id: string; answer: Answer } | undefined> {
    const [stored] = told.status === "held" || told.waitsFor ? await this.storedAs(call) : [];
    const now = stored && (await atRest(this.#kernel, stored.id, { signal }));
    if (!stored || !now || now.state === "checking") return undefined;
    const pauseId = replacementPauseId(call.id, now.id);
    const isNewReplacement = now.state === "held" && now.edit !== undefined && !takenIds.includes(pauseId);
    if (now.state === "held" && told.status === "held" && now.shownIn !== null && !isNewReplacement) return undefined;
    const answer = await this.deliver(call, stored, { shows: true, waits: false });
    return answer && { id: isNewReplacement ? pauseId : reissuedId(call.id), answer };
  }

  /** The files of a call that a framework's history names. The history may have been edited, so the call must be the user's own. */
  async files(callId: string): Promise<FileData[]> {
    const principal = await this.#kernel.principal(this.#identity.id);
    const [call] = await this.#kernel.store.calls([callId]);
    return principal && call?.owner === ownerOf(principal) ? this.#kernel.files(callId) : [];
  }

  /** What `resume` would answer, without waiting and without counting it as given to the model. */
  async peek(call: FrameworkCall): Promise<Answer | undefined> {
    const stored = await this.#findPaused(call);
    const outcome = stored && (await this.#kernel.outcome(stored.id));
    return outcome && { outcome, result: await this.#turn.resultFor(call, outcome) };
  }

  /** The framework has turned a paused call down, so it must not run later. The answer tells whether that was in time. */
  async withdraw(call: FrameworkCall, reason = defaultDenial): Promise<Answer | undefined> {
    const stored = await this.#findPaused(call);
    if (!stored) return undefined;
    const actor = this.#kernel.actor(this.#identity);
    const outcome = await this.#kernel.outcome(stored.id);
    // A rejection also stops the model from asking again in this turn, but only those who may approve can reject.
    const isRejected = outcome?.status === "held" && (await actor.reject(outcome.approval.id, { reason })).accepted;
    if (!isRejected) await actor.cancel(outcome?.status === "held" ? outcome.approval.id : stored.id, { reason });
    return this.deliver(call, stored);
  }

  /** Gives the model a stored call's outcome, by default once the call has come to rest. */
  async deliver(
    call: FrameworkCall,
    { id }: Pick<Call, "id">,
    { signal, shows, waits = true }: Asking & { waits?: boolean } = {},
  ): Promise<Answer | undefined> {
    const now = await atRest(this.#kernel, id, { signal, ...(!waits && { timeoutMs: 0 }) });
    const staysUnseen = now?.shownIn === null && !shows;
    const outcome = await (staysUnseen ? this.#kernel.outcome(id) : this.#turn.deliver(id));
    return outcome && { outcome, result: await this.#turn.resultFor(call, outcome) };
  }

  async #wasHeld(call: Call): Promise<boolean> {
    const [original] = call.repeatOf ? await this.#kernel.store.calls([call.repeatOf]) : [];
    return original ? this.#wasHeld(original) : call.approval !== undefined;
  }

  /** The conversation's calls with this id from the provider, newest first. Some providers reuse their ids. */
  async storedAs({ id, name }: FrameworkCall): Promise<Call[]> {
    const principal = await this.#kernel.principal(this.#identity.id);
    const tool = this.#kernel.tools.get(name)?.definition.name;
    if (!principal || tool === undefined) return [];
    const stream = streamOf(ownerOf(principal), this.#turn.conversation);
    const calls = await this.#kernel.store.findCalls({ stream, tool, order: "newest", limit: pauseSearchDepth });
    const storedId = cleanName(originalIdOf(id) ?? id);
    return calls.filter((call) => call.providerCallId === storedId && !call.edit);
  }

  async #findPaused(call: FrameworkCall): Promise<Call | undefined> {
    const paused: Call[] = [];
    for (const stored of await this.storedAs(call)) if (await this.#wasHeld(stored)) paused.push(stored);
    if (paused.length < 2) return paused[0];
    // The arguments only choose between calls. Whatever they are now, what runs is what the ledger has.
    const wanted = JSON.stringify(argumentsObject(call.arguments));
    return paused.find((stored) => JSON.stringify(stored.arguments) === wanted) ?? paused[0];
  }
}
