import { setImmediate } from "node:timers/promises";
import type { Clock } from "../model/clock.ts";
import type { Store } from "../model/store.ts";

const firstPollMs = 10;
export const longestPollMs = 200;
const idsPerRead = 500;

/** The wait before a poll, given how many went before. Each is used twice, since a shared timer may cut the first short. */
export function pollDelayMs(polls: number): number {
  return Math.min(firstPollMs * 2 ** Math.floor(polls / 2), longestPollMs);
}

export interface Waiter {
  readonly isWaiting: boolean;
}

/** One version of a call or record, and all who have read it. Version 0 means that there was none. */
export interface Sighting<Reader> {
  readonly key: string;
  readonly kind: string;
  readonly id: string;
  readonly version: number;
  readonly readers: Set<Reader>;
  polls: number;
  batch?: Batch<Reader>;
}

/** The sightings that share a timer and a read. */
interface Batch<Reader> {
  delayMs: number;
  sightings: Set<Sighting<Reader>>;
  cancel(): void;
}

/** Finds what other processes have changed, with one read for all the waiters in this one. */
export class VersionPoll<Reader extends Waiter> {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #onOutdated: (readers: Reader[]) => void;
  readonly #sightings = new Map<string, Sighting<Reader>>();
  readonly #batches = new Map<number, Batch<Reader>>();

  constructor(store: Store, clock: Clock, onOutdated: (readers: Reader[]) => void) {
    this.#store = store;
    this.#clock = clock;
    this.#onOutdated = onOutdated;
  }

  join(reader: Reader, kind: string, id: string, version: number): Sighting<Reader> {
    const key = `${version} ${kind} ${id}`;
    const sighting = this.#sightings.get(key) ?? { key, kind, id, version, readers: new Set(), polls: 0 };
    this.#sightings.set(key, sighting);
    // A new reader gets the quick first polls too.
    if (!sighting.readers.has(reader)) sighting.polls = 0;
    sighting.readers.add(reader);
    return sighting;
  }

  leave(reader: Reader, sighting: Sighting<Reader>): void {
    if (sighting.readers.delete(reader) && sighting.readers.size === 0) this.#drop(sighting);
  }

  /** Has it polled for as long as any of its readers waits. */
  schedule(sighting: Sighting<Reader>): void {
    const delayMs = pollDelayMs(sighting.polls);
    if (sighting.readers.size === 0 || (sighting.batch && sighting.batch.delayMs <= delayMs)) return;
    this.#unschedule(sighting);
    sighting.batch = this.#batches.get(delayMs) ?? this.#newBatch(delayMs);
    sighting.batch.sightings.add(sighting);
  }

  #newBatch(delayMs: number): Batch<Reader> {
    const batch: Batch<Reader> = {
      delayMs,
      sightings: new Set(),
      cancel: this.#clock.after(delayMs, () => this.#poll(batch)),
    };
    this.#batches.set(delayMs, batch);
    return batch;
  }

  #unschedule(sighting: Sighting<Reader>): void {
    const { batch } = sighting;
    sighting.batch = undefined;
    if (!batch?.sightings.delete(sighting) || batch.sightings.size > 0) return;
    batch.cancel();
    this.#batches.delete(batch.delayMs);
  }

  #drop(sighting: Sighting<Reader>): void {
    sighting.readers.clear();
    this.#sightings.delete(sighting.key);
    this.#unschedule(sighting);
  }

  #poll({ delayMs, sightings }: Batch<Reader>): void {
    this.#batches.delete(delayMs);
    const byKind = new Map<string, Sighting<Reader>[]>();
    for (const sighting of sightings) {
      sighting.batch = undefined;
      if (!isAwaited(sighting)) continue;
      sighting.polls += 1;
      // Before the read, so that a read which hangs does not stop the polling.
      this.schedule(sighting);
      if (!byKind.get(sighting.kind)?.push(sighting)) byKind.set(sighting.kind, [sighting]);
    }
    for (const [kind, ofKind] of byKind) void this.#compare(kind, ofKind);
  }

  async #compare(kind: string, sightings: Sighting<Reader>[]): Promise<void> {
    for (let start = 0; start < sightings.length; start += idsPerRead) {
      if (start > 0) await setImmediate();
      const page = sightings.slice(start, start + idsPerRead);
      const versions = await this.#versionsOf(kind, page);
      for (const sighting of page) {
        const isCurrent = versions && (versions.get(sighting.id) ?? 0) === sighting.version;
        if (isCurrent || sighting.readers.size === 0) continue;
        const readers = [...sighting.readers];
        this.#drop(sighting);
        this.#onOutdated(readers);
      }
    }
  }

  /** Gives nothing if the store fails. Each waiter then reads for itself, and treats the outage in its own way. */
  async #versionsOf(kind: string, sightings: Sighting<Reader>[]): Promise<Map<string, number> | undefined> {
    try {
      const ids = sightings.map(({ id }) => id);
      return new Map((await this.#store.versions(kind, ids)).map(({ id, version }) => [id, version]));
    } catch {
      return undefined;
    }
  }
}

function isAwaited({ readers }: Sighting<Waiter>): boolean {
  for (const { isWaiting } of readers) if (isWaiting) return true;
  return false;
}
