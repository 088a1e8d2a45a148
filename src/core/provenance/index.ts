import type { JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Provenance } from "../model/provenance.ts";
import type { Store } from "../model/store.ts";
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
  #bytes = 0;

  constructor(store: Store, limits: Limits) {
    this.#store = store;
    this.#limits = limits;
    this.#planted = new PlantedValues(store, limits.provenanceBytes);
  }

  async assess(stream: string, tool: JudgedTool, args: JsonObject): Promise<Provenance> {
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
