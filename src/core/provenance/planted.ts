import type { Call } from "../model/call.ts";
import type { Provenance } from "../model/provenance.ts";
import type { Entry, Store } from "../model/store.ts";
import { fieldsOf } from "../results/fields.ts";
import { Follower } from "./follower.ts";
import { judge } from "./judge.ts";
import { brokenAddressesIn, isAddress, tokensOf } from "./tokens.ts";

/** How many of the principal's latest changes are searched. */
const recentChanges = 50;
const mostRemembered = 10_000;

/** A draft that was written under influence in one conversation must not come back clean, in another, by a trusted read. */
export class PlantedValues {
  readonly #store: Store;
  readonly #limitBytes: number;
  /** For changes that were not judged when they ran, because no rule asked. By call id, oldest first. */
  readonly #judgedLate = new Map<string, Provenance | undefined>();

  constructor(store: Store, limitBytes: number) {
    this.#store = store;
    this.#limitBytes = limitBytes;
  }

  /** The provenance of the changes that ran with nobody asked, for this entry's owner, before it. */
  async before({ owner, at, stream }: Entry): Promise<Provenance[]> {
    const query = { owner, changesOnly: true, createdBefore: at + 1, order: "newest", limit: recentChanges } as const;
    const followers = new Map<string, Follower>();
    const found: Provenance[] = [];
    for (const change of await this.#store.findCalls(query)) {
      if (change.attempts.length === 0 || change.state === "failed" || change.approval?.signatures.length) continue;
      const provenance =
        change.provenance ?? (change.stream === stream ? undefined : await this.#judge(change, followers));
      if (provenance) found.push(provenance);
    }
    return found;
  }

  async #judge(
    { id, stream, tool, arguments: args }: Call,
    followers: Map<string, Follower>,
  ): Promise<Provenance | undefined> {
    if (this.#judgedLate.has(id)) return this.#judgedLate.get(id);
    let provenance: Provenance | undefined;
    // With no sinks to go by, only an address can be told from the rest.
    if (fieldsOf(args).some(({ text }) => tokensOf(text).some(isAddress) || brokenAddressesIn(text).length > 0)) {
      const follower = followers.get(stream) ?? new Follower(this.#store, stream, this.#limitBytes);
      followers.clear();
      followers.set(stream, follower);
      await follower.catchUp();
      const judged = judge(follower.memory, { name: tool, effect: "read" }, args);
      if (judged.influenced) provenance = judged;
    }
    if (this.#judgedLate.size >= mostRemembered)
      this.#judgedLate.delete(this.#judgedLate.keys().next().value as string);
    this.#judgedLate.set(id, provenance);
    return provenance;
  }
}
