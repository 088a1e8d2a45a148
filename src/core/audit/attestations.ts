import type { Link, Statement } from "../model/checkpoint.ts";
import type { Store } from "../model/store.ts";
import { pagesOfCheckpoints, pagesOfUnsealed } from "./paging.ts";

/** What checkpoints and unsealed commits say of one chain. */
export interface Attested {
  links: Link[];
  erasedCount: number;
}

/** What the log says of the wanted chains. Past `capacity` of them, it keeps only those before `until`. */
export class Attestations {
  readonly chains = new Map<string, Attested>();
  /** Kept only when there is no `capacity`. */
  readonly purged = new Set<string>();
  until: string | undefined;
  lastNumber = 0;
  readonly #wanted: (chain: string) => boolean;
  readonly #capacity: number;

  constructor(wanted: (chain: string) => boolean, capacity = Number.POSITIVE_INFINITY) {
    this.#wanted = wanted;
    this.#capacity = capacity;
  }

  /** Unsealed commits are read first: one that is sealed meanwhile is then met in a checkpoint. */
  async read(store: Store, afterNumber: number): Promise<void> {
    this.lastNumber = afterNumber;
    for await (const page of pagesOfUnsealed(store)) {
      for (const { links } of page) this.#take({ type: "sealed", links });
    }
    for await (const page of pagesOfCheckpoints(store, afterNumber)) {
      for (const { number, statement } of page) {
        this.lastNumber = number;
        try {
          this.#take(JSON.parse(statement));
        } catch {
          // `verifyCheckpoints` reports it as edited.
        }
      }
    }
  }

  #take(statement: Statement): void {
    if (statement.type === "sealed") {
      for (const link of statement.links) this.#entry(link[0])?.links.push(link);
    } else if (statement.type === "erased") {
      for (const [chain, count] of statement.chains) {
        const attested = this.#entry(chain);
        if (attested) attested.erasedCount = Math.max(attested.erasedCount, count);
      }
    } else {
      for (const chain of statement.chains) {
        this.chains.delete(chain);
        if (this.#capacity === Number.POSITIVE_INFINITY && this.#wanted(chain)) this.purged.add(chain);
      }
    }
    if (this.chains.size <= this.#capacity) return;
    const later = [...this.chains.keys()].sort().slice(Math.ceil(this.#capacity * 0.8));
    for (const chain of later) this.chains.delete(chain);
    this.until = later[0];
  }

  #entry(chain: string): Attested | undefined {
    if (!this.#wanted(chain) || (this.until !== undefined && chain >= this.until)) return undefined;
    const attested = this.chains.get(chain) ?? { links: [], erasedCount: 0 };
    this.chains.set(chain, attested);
    return attested;
  }
}
