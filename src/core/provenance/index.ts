import type { Host } from "../model/host.ts";
import type { JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Provenance } from "../model/provenance.ts";
import type { Store } from "../model/store.ts";
import type { Candidate } from "../tools/candidate.ts";
import { type GuardServices, guard } from "../tools/guard.ts";
import { Follower } from "./follower.ts";
import { judge } from "./judge.ts";
import { judgeWithKnown } from "./known.ts";
import { PlantedValues } from "./planted.ts";
import type { JudgedTool } from "./sinks.ts";

const mostConversations = 2000;
/** The text kept for all conversations together, as a multiple of the limit for one. */
const conversationsAtTheLimit = 8;

/**
 * Says where a call's arguments came from. The journal is the record: this is only a cache of it, for the conversations
 * that were used last, so any process gives the same answer, before or after a restart.
 */
export class ProvenanceIndex {
  readonly #store: Store;
  readonly #limits: Limits;
  readonly #planted: PlantedValues;
  /** Least recently used first. */
  readonly #conversations = new Map<string, { follower: Follower; bytes: number }>();
  /** Declarations of untrusted text that are on their way to the store. */
  readonly #declarations = new Set<Promise<unknown>>();
  #bytes = 0;

  constructor(store: Store, limits: Limits) {
    this.#store = store;
    this.#limits = limits;
    this.#planted = new PlantedValues(store, limits.provenanceBytes);
  }

  /** Nothing is judged until `stored`, which must not reject, has resolved. */
  awaitDeclaration(stored: Promise<unknown>): void {
    this.#declarations.add(stored);
    void stored.then(() => this.#declarations.delete(stored));
  }

  async assess(
    stream: string,
    tool: JudgedTool,
    args: JsonObject,
    askHost?: (value: string) => Promise<boolean>,
  ): Promise<Provenance> {
    if (this.#declarations.size > 0) await Promise.all(this.#declarations);
    const follower =
      this.#conversations.get(stream)?.follower ??
      new Follower(this.#store, stream, this.#limits.provenanceBytes, (entry) => this.#planted.before(entry));
    this.#keep(stream, follower);
    await follower.catchUp();
    this.#keep(stream, follower);
    return judgeWithKnown((isKnown) => judge(follower.memory, tool, args, isKnown), askHost);
  }

  #keep(stream: string, follower: Follower): void {
    this.#forget(stream);
    this.#conversations.set(stream, { follower, bytes: follower.memory.bytes });
    this.#bytes += follower.memory.bytes;
    const mostBytes = this.#limits.provenanceBytes * conversationsAtTheLimit;
    while (this.#conversations.size > mostConversations || this.#bytes > mostBytes) {
      this.#forget(this.#conversations.keys().next().value as string);
    }
  }

  #forget(stream: string): void {
    this.#bytes -= this.#conversations.get(stream)?.bytes ?? 0;
    this.#conversations.delete(stream);
  }
}

export interface ProvenanceServices extends GuardServices {
  host: Host;
  provenance: Pick<ProvenanceIndex, "assess">;
}

/** Worked out once. For a model's proposal that is before any call of its response has run. */
export async function provenanceOf(
  services: ProvenanceServices,
  stream: string,
  candidate: Candidate,
): Promise<Provenance> {
  const { tool, principal } = candidate;
  const { known } = services.host;
  const askHost =
    known &&
    (async (value: string) =>
      (await guard(services, "known", () => known({ principal, tool: tool.name, value }))) === true);
  candidate.provenance ??= await services.provenance.assess(stream, tool.definition, candidate.arguments, askHost);
  return candidate.provenance;
}
