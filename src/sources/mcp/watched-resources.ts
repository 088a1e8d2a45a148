import { refuse } from "../../core/model/errors.ts";
import { ownerOf, type Principal } from "../../core/model/principal.ts";
import { Shares } from "../../core/scheduling/shares.ts";

/** Has a server report a resource's changes, and gives the function that ends that. */
export type Subscribe = (uri: string) => Promise<() => Promise<unknown>>;

interface Watched {
  watchers: number;
  subscription: ReturnType<Subscribe>;
  giveBack(): void;
}

/** The resources of one server that someone watches. Each counts against the share of whoever asked for it first. */
export class WatchedResources {
  readonly #most: number;
  readonly #places: Shares;
  readonly #byUri = new Map<string, Watched>();
  /** A server may handle requests in any order, so a new subscription waits for the end of the last one. */
  readonly #ending = new Map<string, Promise<unknown>>();

  constructor(most = 1000) {
    this.#most = most;
    this.#places = new Shares(most);
  }

  /** Watches the resource until `until` aborts. Refuses if it is new, and this principal may have no more. */
  async add(uri: string, principal: Principal, subscribe: Subscribe, until?: AbortSignal): Promise<void> {
    if (until?.aborted) return;
    const watched = this.#byUri.get(uri) ?? this.#begin(uri, principal, subscribe);
    watched.watchers += 1;
    until?.addEventListener("abort", () => {
      watched.watchers -= 1;
      if (watched.watchers === 0) this.#end(uri, watched);
    });
    await watched.subscription;
  }

  /** Subscribes to each again, on a new connection. Those that the server refuses are forgotten. */
  async renew(subscribe: Subscribe): Promise<void> {
    for (const [uri, watched] of this.#byUri) await this.#keep(uri, watched, subscribe(uri));
  }

  #begin(uri: string, principal: Principal, subscribe: Subscribe): Watched {
    const claimant = { tenant: principal.tenant, owner: ownerOf(principal) };
    if (!this.#places.admits(claimant)) {
      throw refuse(
        "RATE_LIMITED",
        `At most ${this.#most} resources of one server can be watched, shared among its users.`,
      );
    }
    const subscription = Promise.resolve(this.#ending.get(uri)).then(() => subscribe(uri));
    const watched = { watchers: 0, subscription, giveBack: this.#places.take(claimant) };
    this.#byUri.set(uri, watched);
    void this.#keep(uri, watched, subscription);
    return watched;
  }

  async #keep(uri: string, watched: Watched, subscription: Watched["subscription"]): Promise<void> {
    watched.subscription = subscription;
    await subscription.catch(() => watched.subscription === subscription && this.#forget(uri, watched));
  }

  #end(uri: string, watched: Watched): void {
    if (!this.#forget(uri, watched)) return;
    const ending = watched.subscription
      .then((unsubscribe) => unsubscribe())
      // Reports that go on coming are passed to nobody.
      .catch(() => {})
      .finally(() => this.#ending.get(uri) === ending && this.#ending.delete(uri));
    this.#ending.set(uri, ending);
  }

  #forget(uri: string, watched: Watched): boolean {
    watched.giveBack();
    return this.#byUri.get(uri) === watched && this.#byUri.delete(uri);
  }
}
