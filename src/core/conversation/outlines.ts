import type { JournalBodies } from "../model/journal.ts";
import type { Store } from "../model/store.ts";

/** What a turn needs to know of its conversation so far. */
export interface Outline {
  /** Each turn's place, by its key, in the order in which they were first opened. */
  turns: Map<string | undefined, number>;
  listings: JournalBodies["listing"][];
  discovered: JournalBodies["discovered"][];
}

interface Kept {
  outline: Outline;
  /** The sequence of the last entry that was read. */
  last: number;
  size: number;
}

const pageSize = 500;
/** In turns. A conversation and a discovered tool each count as ten. */
const mostKept = 100_000;

/**
 * Outlines of the conversations that were used last. Each use reads only what the journal has gained, so a turn costs
 * the same however many came before it.
 */
export class Outlines {
  readonly #store: Store;
  /** Least recently used first. */
  readonly #byStream = new Map<string, Kept>();
  #size = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  async of(stream: string): Promise<Outline> {
    const empty: Kept = { outline: { turns: new Map(), listings: [], discovered: [] }, last: 0, size: 1 };
    let known = this.#byStream.get(stream) ?? empty;
    for (let isFirstPage = true; ; isFirstPage = false) {
      // The last known entry is read again. If it has gone, the conversation was erased or purged.
      const { last } = known;
      const query = {
        stream,
        kinds: ["turn", "listing", "discovered"],
        afterSequence: Math.max(0, last - 1),
        limit: pageSize,
      };
      const page = await this.#store.entries(query);
      if (isFirstPage && last > 0 && page[0]?.sequence !== last) {
        known = empty;
        continue;
      }
      const { turns, listings, discovered } = known.outline;
      for (const { sequence, kind, turn, body } of page) {
        // Another turn of this conversation may have read it meanwhile.
        if (sequence <= known.last) continue;
        known.last = sequence;
        if (kind === "listing") listings.push(body as JournalBodies["listing"]);
        else if (kind === "discovered") discovered.push(body as JournalBodies["discovered"]);
        else if (!turns.has(turn)) turns.set(turn, turns.size);
      }
      if (page.length < pageSize) break;
    }
    this.#forget(stream);
    const size = 10 + known.outline.turns.size + 10 * known.outline.discovered.length;
    this.#byStream.set(stream, Object.assign(known, { size }));
    this.#size += size;
    while (this.#size > mostKept) this.#forget(this.#byStream.keys().next().value as string);
    return known.outline;
  }

  #forget(stream: string): void {
    this.#size -= this.#byStream.get(stream)?.size ?? 0;
    this.#byStream.delete(stream);
  }
}
