import type { Call } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import { type JournalBodies, type JournalPlace, journalEntry, openingEntry } from "../model/journal.ts";
import type { Write } from "../model/store.ts";
import type { Ledger, Step } from "./ledger.ts";

/**
 * One turn's journal entries that are not stored yet. They ride on the turn's next commit. Each has a key, so two
 * commits that carry the same entry store it once.
 */
export class JournalBuffer {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #place: JournalPlace;
  #pending: Write[] = [];

  constructor(ledger: Ledger, clock: Clock, place: JournalPlace) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#place = place;
  }

  open(opening: JournalBodies["turn"]): void {
    this.#pending.push({ type: "append", entry: openingEntry(this.#place, opening, this.#clock.now()) });
  }

  add<Kind extends keyof JournalBodies>(kind: Kind, key: string, body: JournalBodies[Kind]): void {
    this.#pending.push({ type: "append", entry: journalEntry(this.#place, kind, key, body, this.#clock.now()) });
  }

  has(kind: keyof JournalBodies): boolean {
    return this.#pending.some((write) => write.type === "append" && write.entry.kind === kind);
  }

  /** `Ledger.commit`, with the pending entries before the move's own writes. */
  async commit(call: Call, step: Step): Promise<Call | undefined> {
    const carried = [...this.#pending];
    const stored = await this.#ledger.commit(call, { ...step, writes: [...carried, ...(step.writes ?? [])] });
    if (stored) this.#forget(carried);
    return stored;
  }

  async flush(): Promise<void> {
    const carried = [...this.#pending];
    if (carried.length > 0 && (await this.#ledger.write(carried))) this.#forget(carried);
  }

  #forget(stored: readonly Write[]): void {
    this.#pending = this.#pending.filter((write) => !stored.includes(write));
  }
}
