import type { ToolSpec } from "../core/model/tool.ts";
import { argumentsObject, distinctIds, isCutShort } from "../providers/reading.ts";
import type { Answer, Asking, FrameworkCall, FrameworkResponse, Relay } from "./relay.ts";
import { unusedId } from "./reused-ids.ts";

/** What the model reads when a framework asks for a call that is in neither a response nor the ledger. */
export const strayCallText: string = JSON.stringify({
  status: "failed",
  code: "CONFLICT",
  notice:
    "This request ran nothing. The call did not come from the model that governed() returned, and this conversation has no record of it.",
});

/** The AI SDK refuses to parse these keys, and would answer such a call itself. */
function refusePrototypes(key: string, value: unknown): unknown {
  const isPrototype = key === "__proto__" || (key === "constructor" && Object.hasOwn(Object(value), "prototype"));
  if (isPrototype) throw new SyntaxError(key);
  return value;
}

/** Arguments that a framework will parse, so that the pipeline is the one to answer for the text as it came. */
function passableArguments(given: unknown): string {
  try {
    const text = typeof given === "string" ? given : JSON.stringify(given);
    return argumentsObject(JSON.parse(text, refusePrototypes)) && /^\s*\{/.test(text) ? text.toWellFormed() : "{}";
  } catch {
    return "{}";
  }
}

/** What a response answers. */
interface Request {
  /** Every tool that the model was offered, the host's own included. */
  listed: readonly string[];
  /** Call ids in the history. Give them to `receive` only for a framework that fails when one is used again. */
  takenIds?: readonly string[];
  signal?: AbortSignal;
}

/**
 * For frameworks that ask about one call at a time. It is told each response as the model gave it, and takes the whole
 * of it through the pipeline when the framework first asks, which is after the framework's own checks on the response.
 */
export class Dispatch {
  readonly #relay: Relay;
  readonly #offer: (spec: ToolSpec) => void;
  readonly #offered = new Set<string>();
  readonly #expected = new Map<string, () => Promise<Map<string, Answer>>>();
  /** The expected calls for which the framework has not yet asked whether to pause. */
  readonly #unasked = new Set<string>();

  /** `offer` adds a tool to the framework's list. It is called once for each, also for those discovered later. */
  constructor(relay: Relay, offer: (spec: ToolSpec) => void) {
    this.#relay = relay;
    this.#offer = offer;
  }

  has(name: string): boolean {
    return this.#offered.has(name);
  }

  async offerTools(): Promise<void> {
    for (const spec of await this.#relay.specs()) {
      if (this.#offered.has(spec.name)) continue;
      this.#offered.add(spec.name);
      this.#offer(spec);
    }
  }

  /** Returns the id and arguments that the framework is to be given for each call. */
  async receive(response: FrameworkResponse, request: Request): Promise<{ id: string; arguments: string }[]> {
    const { listed, takenIds = [], signal } = request;
    // The count keeps the ids that are made up here distinct where a server gives every response the same id.
    const ids = distinctIds(
      `${response.id}/${takenIds.length}`,
      response.proposals.map(({ id }) => id),
    ).map((id) => unusedId(id, takenIds));
    const calls = response.proposals.map((call, position) => ({ ...call, id: ids[position] as string }));
    const isOurs = ({ name }: FrameworkCall): boolean => this.has(name) && listed.includes(name);
    const isHosts = ({ name }: FrameworkCall): boolean => !this.has(name) && listed.includes(name);
    // The framework itself refuses a tool that it did not list, so no such call may run here.
    const proposals = calls.filter((call) => isOurs(call) || !this.#relay.isRegistered(call.name));
    // Handing calls back also tells provenance that the model is to read results which the ledger never sees.
    const unregistered = calls.some(isHosts) ? "return" : undefined;

    let answers: Promise<Map<string, Answer>> | undefined;
    const handle = (): Promise<Map<string, Answer>> => {
      answers ??= this.#relay.handle({ ...response, proposals }, { signal, unregistered });
      return answers;
    };
    const ours = calls.filter(isOurs);
    for (const { id } of ours) this.#expect(id, handle);
    // The framework will not ask about such a response. One whose calls were all left out must not end the turn.
    const isAllLeftOut = calls.length > 0 && proposals.length === 0;
    if ((isCutShort(response.stop) || ours.length === 0) && !isAllLeftOut) await handle();
    return calls.map((call) => ({
      id: call.id,
      arguments: isOurs(call) ? passableArguments(call.arguments) : String(call.arguments),
    }));
  }

  /**
   * Of the results that the model is about to read, those that are out of date, as calls to give the framework in
   * place of a response. `told` is each result's text.
   */
  async reissue(
    results: readonly { call: FrameworkCall; told: unknown }[],
    { listed, takenIds = [], signal }: Request,
  ): Promise<(FrameworkCall & { arguments: string; text: string })[]> {
    const reissued = [];
    for (const { call, told } of results) {
      if (!this.has(call.name) || !listed.includes(call.name)) continue;
      const news = await this.#relay.newsOf(call, argumentsObject(told) ?? {}, { takenIds, signal });
      if (!news) continue;
      const { id, answer } = news;
      this.#expect(id, async () => new Map([[id, answer]]));
      reissued.push({ id, name: call.name, arguments: passableArguments(call.arguments), text: answer.result.text });
    }
    return reissued;
  }

  /** For the framework's question whether to pause. When it resumes it asks again, but then takes no notice. */
  ask(call: FrameworkCall): Promise<Answer | undefined> {
    return this.answer(call, { shows: this.#unasked.delete(call.id) });
  }

  async answer(call: FrameworkCall, asking: Asking): Promise<Answer | undefined> {
    const first = (await this.#expected.get(call.id)?.())?.get(call.id);
    const answer = await (first?.result.name === call.name
      ? this.#relay.refresh(call, first, asking)
      : this.#relay.resume(call, asking));
    if (answer?.result.reveals) await this.offerTools();
    return answer;
  }

  #expect(id: string, answers: () => Promise<Map<string, Answer>>): void {
    this.#expected.set(id, answers);
    this.#unasked.add(id);
  }
}
