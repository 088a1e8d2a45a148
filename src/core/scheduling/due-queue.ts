import type { DueItem } from "../model/store.ts";
import type { Background } from "./background.ts";
import { FairQueue } from "./fair-queue.ts";
import type { Places } from "./shares.ts";

/** Past this many, an item whose claimant has one waiting is left in the store until it is offered again. */
const mostWaiting = 100_000;

/** Where an item is to be worked on, and the name that is reserved in `Background` meanwhile. */
export interface Assignment {
  places: Places;
  name: string;
}

export interface DueWork<Stored> {
  assign(item: Pick<DueItem, "id" | "state">): Assignment;
  /** The item as it is stored now, if it is still due. */
  load(id: string): Promise<Stored | undefined>;
  work(stored: Stored): Promise<void>;
}

/** The items that wait for one set of places. */
interface Line {
  queue: FairQueue<DueItem>;
  ids: Set<string>;
  countByClaimant: Map<string, number>;
}

function claimantOf({ owner, tool }: DueItem): string {
  return `${owner}\n${tool}`;
}

function count({ ids, countByClaimant }: Line, item: DueItem, change: 1 | -1): void {
  if (change > 0) ids.add(item.id);
  else ids.delete(item.id);
  const claimant = claimantOf(item);
  const waiting = (countByClaimant.get(claimant) ?? 0) + change;
  if (waiting === 0) countByClaimant.delete(claimant);
  else countByClaimant.set(claimant, waiting);
}

/**
 * Due items wait here for a place, and take turns. Waiting claims nothing: any process may work on an item meanwhile,
 * so each is read when its turn comes.
 */
export class DueQueue<Stored extends Pick<DueItem, "id" | "state">> {
  readonly #background: Background;
  readonly #report: (error: unknown) => void;
  readonly #work: DueWork<Stored>;
  /** The one that was served longest ago comes first. */
  readonly #lines = new Map<Places, Line>();
  /** Items that were reserved, or whose work failed. The next pass offers them again. */
  #putOff = new Map<string, DueItem>();

  constructor(background: Background, report: (error: unknown) => void, work: DueWork<Stored>) {
    this.#background = background;
    this.#report = report;
    this.#work = work;
  }

  /** One pass: `find` offers due items, which may be waiting already. Then all start that have a place. */
  async sweep(find: (offer: (item: DueItem) => void) => Promise<void>): Promise<void> {
    const putOff = this.#putOff;
    this.#putOff = new Map();
    for (const item of putOff.values()) this.#offer(item);
    await find((item) => this.#offer(item));
    this.#startWaiting();
  }

  #offer(item: DueItem): void {
    const { places, name } = this.#work.assign(item);
    if (this.#background.isReserved(name)) return void this.#putOff.set(item.id, item);
    const line = this.#lines.get(places) ?? { queue: new FairQueue(), ids: new Set(), countByClaimant: new Map() };
    this.#lines.set(places, line);
    if (line.ids.has(item.id)) return;
    if (line.ids.size >= mostWaiting && line.countByClaimant.has(claimantOf(item))) return;
    line.queue.add(item, item);
    count(line, item, 1);
  }

  #startWaiting(): void {
    if (!this.#background.enabled) return;
    // A line that is served goes to the back, where this loop meets it again.
    for (const [places, line] of this.#lines) {
      const item = line.queue.take((claimant) => places.admits(claimant));
      if (!item) continue;
      count(line, item, -1);
      this.#lines.delete(places);
      this.#lines.set(places, line);
      const assignment = this.#work.assign(item);
      if (assignment.places === places && this.#background.reserve(assignment.name)) {
        this.#background.track(this.#run(item, assignment));
      } else this.#offer(item);
    }
  }

  async #run(item: DueItem, { places, name }: Assignment): Promise<void> {
    const giveBack = places.take(item);
    let reassigned: DueItem | undefined;
    try {
      const stored = await this.#work.load(item.id);
      if (stored && this.#work.assign(stored).places !== places) reassigned = { ...item, state: stored.state };
      else if (stored) await this.#work.work(stored);
    } catch (error) {
      // The place stays empty for now, so that an outage does not fail the whole backlog at once.
      this.#putOff.set(item.id, item);
      return this.#report(error);
    } finally {
      giveBack();
      this.#background.unreserve(name);
    }
    if (reassigned) this.#offer(reassigned);
    this.#startWaiting();
  }
}
