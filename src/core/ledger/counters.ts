import Big from "big.js";
import type { Charge } from "../model/budget.ts";
import type { Call } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import type { Store, StoredRecord, Write } from "../model/store.ts";
import { Semaphores } from "../scheduling/semaphore.ts";

export const counterKind = "budget";

/** The sum of the charges whose own `until` lies from `from` to `until`. All of it counts until the latter. */
interface Portion {
  from: number;
  until: number;
  amount: string;
}

/** One key's use of one budget. Its portions are sorted and never overlap. */
export type Counter = Pick<Charge, "name" | "key" | "limit" | "window"> & { portions: Portion[] };

/** A charge that a commit takes or gives back. */
export interface Movement {
  charge: Charge;
  tenant: string;
  /** "restored" follows a late success or an operator's word: it has happened, whether or not it fits. */
  change: "charged" | "returned" | "restored";
}

const mostPortions = 256;
const mostRetired = 1000;

/** A call holds its charges for as long as it may have had an effect that has not been undone. */
function holdsCharges({ charges, state, compensation }: Call): boolean {
  const hadNoEffect = ["failed", "denied", "expired", "cancelled", "repeated"].includes(state);
  return charges !== undefined && !hadNoEffect && compensation?.state !== "succeeded";
}

export function movementsOf(before: Call, call: Call): Movement[] {
  if (holdsCharges(before) === holdsCharges(call)) return [];
  const change = holdsCharges(before) ? "returned" : before.charges || before.uncharged ? "restored" : "charged";
  return (call.charges ?? before.charges ?? []).map((charge) => ({ charge, tenant: call.tenant, change }));
}

/** `record` is undefined for a key that has never been charged, and has no body once it is idle. */
export function portionsOf(record: StoredRecord<Counter | null> | undefined, now: number): Portion[] {
  return record?.body?.portions.filter(({ until }) => until > now) ?? [];
}

export function sumOf(portions: readonly Portion[]): Big {
  return portions.reduce((sum, { amount }) => sum.plus(amount), new Big(0));
}

export function leftOf(used: Big, limit: string): string {
  return used.lt(limit) ? new Big(limit).minus(used).toFixed() : "0";
}

export function fits(used: Big, { amount, limit }: Pick<Charge, "amount" | "limit">): boolean {
  return new Big(amount).eq(0) || used.plus(amount).lte(limit);
}

/** Joins the two neighbours that span the least time. The earlier then counts a little longer, and never shorter. */
function joinClosest(portions: Portion[]): Portion[] {
  const spans = portions.slice(1).map(({ until }, index) => until - (portions[index] as Portion).from);
  const at = spans.indexOf(Math.min(...spans));
  const [first, second] = portions.slice(at, at + 2) as [Portion, Portion];
  return portions.toSpliced(at, 2, { from: first.from, until: second.until, amount: sumOf([first, second]).toFixed() });
}

function moved(portions: Portion[], { charge: { until, amount }, change }: Movement): Portion[] {
  const own = portions.find((portion) => portion.from <= until && until <= portion.until);
  const sum = new Big(own?.amount ?? 0)[change === "returned" ? "minus" : "plus"](amount);
  const next = portions.filter((portion) => portion !== own);
  if (sum.gt(0)) next.push({ from: until, until, ...own, amount: sum.toFixed() });
  next.sort((left, right) => left.until - right.until);
  return next.length > mostPortions ? joinClosest(next) : next;
}

/** Keeps budgets' counters level with the calls that are charged to them, in the same commits. */
export class Counters {
  readonly #store: Store;
  readonly #clock: Clock;
  /** Only spares the store from lost races within this process. The records' versions are what keep the limit. */
  readonly #locks = new Semaphores();

  constructor(store: Store, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  /** Runs `commit` with the counters' writes. Resolves false if a new charge no longer fits, or something else moved. */
  async commit(movements: readonly Movement[], commit: (writes: Write[]) => Promise<boolean>): Promise<boolean> {
    // Locking in one order keeps two calls that share two budgets from waiting for each other.
    const ids = [...new Set(movements.map(({ charge }) => charge.counter))].sort();
    const read = (): Promise<(StoredRecord<Counter | null> | undefined)[]> =>
      Promise.all(ids.map((id) => this.#store.record<Counter | null>(counterKind, id)));
    const unlocks = [];
    try {
      for (const id of ids) unlocks.push(await this.#locks.acquire(id, 1));
      for (let records = await read(); ; ) {
        const writes = ids.map((id, index) =>
          this.#writeFor(
            records[index],
            movements.filter(({ charge }) => charge.counter === id),
          ),
        );
        if (!writes.every((write) => write !== undefined)) return false;
        if (await commit(writes)) return true;
        const current = await read();
        if (current.every((record, index) => record?.version === records[index]?.version)) return false;
        records = current;
      }
    } finally {
      for (const unlock of unlocks) unlock?.();
    }
  }

  #writeFor(stored: StoredRecord<Counter | null> | undefined, movements: Movement[]): Write | undefined {
    const now = this.#clock.now();
    let portions = portionsOf(stored, now);
    const [{ charge, tenant, change }] = movements as [Movement];
    const isShared = portions.length > 0 && stored?.tenant !== tenant;
    for (const movement of movements) {
      if (movement.change === "charged" && !movement.charge.over && !fits(sumOf(portions), movement.charge)) {
        return undefined;
      }
      portions = moved(portions, movement);
    }
    const { name, key, limit, window } = (change !== "charged" && stored?.body) || charge;
    const record: StoredRecord<Counter> = {
      kind: counterKind,
      id: charge.counter,
      version: (stored?.version ?? 0) + 1,
      // A key that several tenants share is listed for none of them.
      tenant: isShared ? undefined : tenant,
      state: "used",
      dueAt: portions.at(-1)?.until ?? now,
      body: { name, key, limit, window, portions },
    };
    return { type: "record", record };
  }
}

/**
 * Empties the counters whose charges have all lapsed. None is ever deleted: a new one would count its versions from 1
 * again, and a process that had read the old one could overwrite it.
 */
export async function retireCounters(store: Store, now: number): Promise<void> {
  for (const { kind, id, version } of await store.findRecords({ kind: counterKind, dueBy: now, limit: mostRetired })) {
    await store.commit([{ type: "record", record: { kind, id, version: version + 1, body: null } }]);
  }
}
