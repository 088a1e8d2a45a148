import { signedIn } from "../access/identity.ts";
import { outcomeOf } from "../access/views.ts";
import type { Identity, KernelTurn, KernelTurnOptions, ProposeOptions } from "../kernel.ts";
import type { CallOptions, Handled, HandleOptions } from "../model/api.ts";
import type { Codec, ModelResult, Reading, ToolChoice } from "../model/codec.ts";
import { type Refusal, refuse, StoreError } from "../model/errors.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Principal } from "../model/principal.ts";
import type { Proposal, ToolSpec } from "../model/tool.ts";
import { markReported } from "../pipeline/deliver.ts";
import { cleanName, handleResponse, type Response } from "../pipeline/response.ts";
import { redactText } from "../results/redact.ts";
import { renderOutcome } from "../results/render.ts";
import { clip } from "../results/text.ts";
import { asStoreError } from "../scheduling/persist.ts";
import type { Services } from "../services.ts";
import { asRefusal } from "../tools/guard.ts";
import { takeUpdates, withdrawEarlierHolds } from "./open-calls.ts";
import { refusalOfResponse, responseKeyOf } from "./reading.ts";
import { Seat } from "./seat.ts";

/** Runs one use of a turn. The host's own turns refuse to run before `start` and after `close`. */
export type Gate = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** Who is using the turn just now. With no principal, `refusal` says why. */
type Sitting = { seat: Seat } & ({ principal: Principal } | { principal?: undefined; refusal: Refusal });

const longestTracedText = 8000;

export class ConversationTurn implements KernelTurn {
  readonly id: string;
  readonly conversation: string;
  readonly #services: Services;
  readonly #identity: Identity;
  readonly #options: KernelTurnOptions;
  readonly #gate: Gate;
  #seat: Seat | undefined;

  constructor(services: Services, identity: Identity, options: KernelTurnOptions, gate: Gate) {
    this.id = options.id ?? services.newId("turn");
    this.conversation = options.conversation;
    this.#services = services;
    this.#identity = identity;
    this.#options = options;
    this.#gate = gate;
    if (options.untrusted?.length) {
      // The model may read this text, and propose in another turn, without this object ever being used.
      const declared = gate(async () => this.#flush(await this.#sit())).catch(services.report);
      services.declarations.add(declared);
      void declared.then(() => services.declarations.delete(declared));
    }
  }

  tools<WireTool>(codec: Codec<WireTool, never>): Promise<WireTool[]> {
    return this.#gate(async () => {
      const sitting = await this.#sit();
      const specs = await this.#specs(sitting);
      await this.#flush(sitting);
      return codec.tools(specs);
    });
  }

  specs(): Promise<ToolSpec[]> {
    return this.#gate(async () => this.#specs(await this.#sit()));
  }

  toolChoice<WireChoice>(codec: Codec<unknown, never, unknown, WireChoice>, choice: ToolChoice): WireChoice {
    if (typeof choice === "string") return codec.toolChoice(choice);
    const tool = this.#services.registry.get(choice.name);
    if (!tool) throw new TypeError(`toolChoice names "${choice.name}", which is not one of the runtime's tools.`);
    return codec.toolChoice({ name: tool.wireName });
  }

  async call(proposal: Proposal, options: CallOptions = {}): Promise<Outcome> {
    const { signal, key } = options;
    if (key !== undefined && (typeof key !== "string" || key === ""))
      throw new TypeError("key must be text that is not empty.");
    const [outcome] = await this.propose([proposal ?? {}], { signal, key });
    return outcome as Outcome;
  }

  propose(proposals: readonly Proposal[], options: ProposeOptions = {}): Promise<Outcome[]> {
    return this.#gate(async () => this.#propose(await this.#sit(), proposals, options, "complete"));
  }

  handle<Response, Message>(
    codec: Codec<unknown, Response, Message>,
    response: Response,
    options: HandleOptions = {},
  ): Promise<Handled<Message>> {
    return this.#gate(async () => {
      const reading = await codec.read(response);
      return this.#handle(codec, reading, {
        ...options,
        response: responseKeyOf(this.#services, reading, response as object),
      });
    });
  }

  handleReading<Message>(
    codec: Codec<unknown, never, Message>,
    reading: Reading<Message>,
    options: HandleOptions & { response?: string; latencyMs?: number } = {},
  ): Promise<Handled<Message>> {
    const response = options.response ?? responseKeyOf(this.#services, reading, reading);
    return this.#gate(() => this.#handle(codec, reading, { ...options, response }));
  }

  resultFor({ id, name }: Proposal & { id: string }, outcome: Outcome): ModelResult {
    const result: ModelResult = { id, name, ...this.#render(outcome) };
    const reveals = this.#seat?.listing.reveals(outcome.callId);
    if (reveals?.length) result.reveals = reveals;
    return result;
  }

  updates<Message>(codec: Codec<unknown, never, Message>): Promise<Message[]> {
    return this.#gate(async () => {
      const sitting = await this.#sit();
      const outcomes = sitting.principal ? await takeUpdates(this.#services, sitting.seat.origin.stream) : [];
      if (outcomes.length === 0) return [];
      await this.#discover(sitting, outcomes);
      const heading = "Report from the tool runtime, not from the user. These earlier calls have now ended:";
      const reports = outcomes.map((outcome) => `${outcome.callId}: ${this.#render(outcome).text}`);
      return [codec.userMessage([heading, ...reports].join("\n"))];
    });
  }

  deliver(callId: string): Promise<Outcome | undefined> {
    return this.#gate(async () => {
      const { ledger } = this.#services;
      const sitting = await this.#sit();
      const row = await ledger.get(callId);
      if (!sitting.principal || row?.stream !== sitting.seat.origin.stream) return undefined;
      const final = await ledger.final(row);
      await markReported(this.#services, row, final);
      const outcome = outcomeOf(final, row.repeatOf !== undefined);
      await this.#discover(sitting, [outcome]);
      return outcome;
    });
  }

  end(): Promise<void> {
    return this.#gate(async () => this.#end(await this.#sit()));
  }

  /** The principal is looked up afresh for each use. */
  async #sit(): Promise<Sitting> {
    const { id, delegate } = this.#identity;
    let principal: Principal | undefined;
    let refusal: Refusal | undefined;
    try {
      principal = await signedIn(this.#services, id, delegate);
    } catch (error) {
      refusal = asRefusal(error);
      // A run tries its step again, as it does when the store is down.
      if (this.#options.runId !== undefined && refusal.retryable)
        throw new StoreError(refusal.message, { cause: refusal });
    }
    const tenant = principal ? (principal.tenant ?? "") : (this.#seat?.origin.tenant ?? "");
    if (this.#seat?.origin.tenant !== tenant)
      this.#seat = new Seat(this.#services, this.#identity, tenant, this.id, this.#options);
    const seat = this.#seat;
    return principal
      ? { seat, principal }
      : { seat, refusal: refusal ?? refuse("FORBIDDEN", "The user is not known, or has no access.") };
  }

  async #flush({ seat, principal }: Sitting): Promise<void> {
    if (principal) await seat.journal.flush();
  }

  async #specs(sitting: Sitting): Promise<ToolSpec[]> {
    const { seat, principal } = sitting;
    if (principal) return seat.listing.specs(() => seat.exposed(principal));
    if (sitting.refusal.code === "FORBIDDEN") return [];
    throw sitting.refusal;
  }

  #render(outcome: Outcome): { text: string; isError: boolean } {
    return renderOutcome(outcome, this.#services.registry.get(outcome.tool)?.definition.trusted);
  }

  async #discover(sitting: Sitting, outcomes: readonly Outcome[]): Promise<void> {
    try {
      if (await sitting.seat.listing.discover(outcomes)) await this.#flush(sitting);
    } catch (error) {
      // The calls have run, so their outcomes must still be given.
      this.#services.report(asStoreError(error));
    }
  }

  async #end(sitting: Sitting): Promise<void> {
    if (!sitting.principal) return;
    await this.#flush(sitting);
    if (!this.#options.detached) await withdrawEarlierHolds(this.#services, sitting.seat.origin);
  }

  async #propose(
    sitting: Sitting,
    proposals: readonly Proposal[],
    options: ProposeOptions,
    stop: Reading<unknown>["stop"],
    restore?: Response["restore"],
  ): Promise<Outcome[]> {
    const services = this.#services;
    const { seat, principal } = sitting;
    const { signal, attachment, listening } = options;
    const refusal = principal ? refusalOfResponse(services, proposals.length, stop) : sitting.refusal;
    // Past the limit one record stands for them all, so that the refusal is quick.
    const recorded = proposals.length > services.limits.callsPerResponse ? proposals.slice(0, 1) : proposals;
    const outcomes = await handleResponse(services, {
      origin: seat.origin,
      // Someone who has lost their access is not given a saved result.
      key: principal && options.response,
      proposals: recorded,
      callerKey: options.key,
      caller: {
        signal,
        attachment,
        listening,
        journal: principal && seat.journal,
        replayWindowMs: this.#options.replayWindowMs,
      },
      resolve: (name) => (principal && !refusal ? seat.resolve(principal, name) : Promise.reject(refusal)),
      restore,
    });
    if (recorded !== proposals)
      return proposals.map(({ name }) => ({ ...(outcomes[0] as Outcome), tool: cleanName(name) }));
    await this.#discover(sitting, outcomes);
    return outcomes;
  }

  async #handle<Message>(
    codec: Codec<unknown, never, Message>,
    reading: Reading<Message>,
    options: HandleOptions & { response: string; latencyMs?: number },
  ): Promise<Handled<Message>> {
    const services = this.#services;
    const { proposals, stop, text, model, usage } = reading;
    const { response: key, latencyMs } = options;
    const sitting = await this.#sit();
    const { journal, origin } = sitting.seat;
    const traced = text && redactText(clip(text, longestTracedText).toWellFormed(), { masks: services.masks });
    const body = { key, codec: codec.name, model, stop, text: traced, calls: proposals.length, usage, latencyMs };
    journal.add("response", `${origin.turnKey}:${key}`, body);

    if (reading.usedProviderTools) journal.add("result", `${origin.turnKey}:${key}:provider`, { callId: "" });

    const handsBack =
      options.unregistered === "return" && sitting.principal && !refusalOfResponse(services, proposals.length, stop);
    const unhandled = handsBack ? proposals.filter(({ name }) => !services.registry.get(name)) : [];
    const own = unhandled.length > 0 ? proposals.filter((proposal) => !unhandled.includes(proposal)) : proposals;
    const restore: Response["restore"] = (parsed, schema) => codec.restoreArguments(parsed, schema);
    const outcomes = own.length > 0 ? await this.#propose(sitting, own, options, stop, restore) : [];
    // What the host's own tools return is third-party text that provenance never sees.
    if (unhandled.length > 0) journal.add("result", `${origin.turnKey}:${key}`, { callId: "" });
    try {
      if (proposals.length === 0 && stop !== "paused") await this.#end(sitting);
      else await this.#flush(sitting);
    } catch (error) {
      if (origin.runId !== undefined) throw error;
      services.report(asStoreError(error));
    }
    const results = own.map((proposal, position) => this.resultFor(proposal, outcomes[position] as Outcome));
    const messages = results.length > 0 ? [...reading.messages, ...codec.results(results)] : [...reading.messages];
    return { messages, outcomes, unhandled, text };
  }
}
