import type { JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Provenance } from "../model/provenance.ts";
import type { Store } from "../model/store.ts";
import type { Candidate } from "../tools/candidate.ts";
import { Follower } from "./follower.ts";
import { judge } from "./judge.ts";
import { PlantedValues } from "./planted.ts";
import type { JudgedTool } from "./sinks.ts";

const mostConversations = 2000;
/** The text kept for all conversations together, as a multiple of the limit for one. */
const conversationsAtTheLimit = 2;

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

  async assess(stream: string, tool: JudgedTool, args: JsonObject): Promise<Provenance> {
    if (this.#declarations.size > 0) await Promise.all(this.#declarations);
    const follower =
      this.#conversations.get(stream)?.follower ??
      new Follower(this.#store, stream, this.#limits.provenanceBytes, (entry) => this.#planted.before(entry));
    this.#keep(stream, follower);
    await follower.catchUp();
    this.#keep(stream, follower);
    return judge(follower.memory, tool, args);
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

export interface ProvenanceServices {
  provenance: Pick<ProvenanceIndex, "assess">;
}

/** Worked out once. For a model's proposal that is before any call of its response has run. */
export async function provenanceOf(
  { provenance }: ProvenanceServices,
  stream: string,
  candidate: Candidate,
): Promise<Provenance> {
  candidate.provenance ??= await provenance.assess(stream, candidate.tool.definition, candidate.arguments);
  return candidate.provenance;
}
