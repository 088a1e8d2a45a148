import { StoreError } from "../../core/model/errors.ts";
import type { QueuedCommit, Value } from "../sql/driver.ts";
import { columns, type Operation, type PreparedWrite } from "../sql/rows.ts";
import { batchFormat, mostLocks } from "./commit-function.ts";
import type { Pool } from "./pool.ts";

const commitsPerBatch = 256;
/** While the server writes one batch, this process can gather the next. */
const batchesAtOnce = 2;

/** The columns that name what each operation writes. */
const rowNames: Record<Operation, readonly string[]> = {
  insertCall: ["id"],
  updateCall: ["id"],
  insertClaim: ["name"],
  updateClaim: ["name"],
  insertEvent: ["chain"],
  insertRecord: ["kind", "id"],
  updateRecord: ["kind", "id"],
  deleteRecord: ["kind", "id"],
  insertEntry: [],
  wakeCall: ["id"],
  wakeRecord: ["kind", "id"],
};
const slotNames = ["stream", "turn_key", "response", "position"];

interface Waiting extends QueuedCommit {
  since: number;
  /** What no other commit in its batch may write. */
  rows: string[];
  /** What it may share with its own batch, but with no other. */
  streams: string[];
  /** What it could make another node wait for. */
  locks: string[];
}

function nameIn({ operation, values }: PreparedWrite, names: readonly string[]): string {
  return names.map((name) => values[(columns[operation] as readonly string[]).indexOf(name)]).join(" ");
}

function footprintOf(writes: readonly PreparedWrite[]): Pick<Waiting, "rows" | "streams" | "locks"> {
  const rows = new Set<string>();
  const streams = new Set<string>();
  const slots: string[] = [];
  for (const write of writes) {
    const { operation } = write;
    if (operation !== "insertEntry") rows.add(nameIn(write, rowNames[operation]));
    if (operation === "insertEntry" || operation === "insertCall") streams.add(nameIn(write, ["stream"]));
    if (operation === "insertCall") slots.push(nameIn(write, slotNames));
  }
  return { rows: [...rows, ...slots], streams: [...streams], locks: [...rows, ...streams] };
}

function encode(batch: readonly Waiting[]): string {
  const rows: Partial<Record<Operation, Value[][]>> = {};
  for (const [sender, { writes }] of batch.entries()) {
    for (const { operation, values, note } of writes) {
      rows[operation] ??= [];
      rows[operation].push([sender, note ?? null, ...values]);
    }
  }
  return JSON.stringify({
    ...rows,
    format: batchFormat,
    locks: [...new Set(batch.flatMap(({ locks }) => locks))].sort(),
  });
}

/** Group commit. Commits that touch the same row or stream apply in the order in which they were asked for. */
export class Commits {
  readonly #pool: Pool;
  readonly #timeoutMs: number;
  #queue: Waiting[] = [];
  readonly #inFlight = new Set<Waiting[]>();
  #scheduled = false;

  constructor(pool: Pool, timeoutMs: number) {
    this.#pool = pool;
    this.#timeoutMs = timeoutMs;
  }

  add(writes: PreparedWrite[]): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ writes, resolve, reject, since: performance.now(), ...footprintOf(writes) });
      this.#schedule();
    });
  }

  #schedule(): void {
    if (this.#scheduled || this.#queue.length === 0 || this.#inFlight.size >= batchesAtOnce) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      const batch = this.#takeBatch();
      if (batch.length === 0) return;
      this.#send(batch);
      this.#schedule();
    });
  }

  #takeBatch(): Waiting[] {
    const taken = new Set<string>();
    const block = ({ rows, streams }: Waiting): void => {
      for (const name of rows) taken.add(name);
      for (const name of streams) taken.add(name);
    };
    for (const other of this.#inFlight) other.forEach(block);
    const isTaken = (name: string): boolean => taken.has(name);
    const batch: Waiting[] = [];
    const left: Waiting[] = [];
    let locks = 0;
    let isFull = false;
    for (const commit of this.#queue) {
      isFull ||= batch.length === commitsPerBatch || (batch.length > 0 && locks + commit.locks.length > mostLocks);
      if (isFull) {
        left.push(commit);
      } else if (commit.rows.some(isTaken) || commit.streams.some(isTaken)) {
        left.push(commit);
        block(commit);
      } else {
        batch.push(commit);
        locks += commit.locks.length;
        for (const name of commit.rows) taken.add(name);
      }
    }
    this.#queue = left;
    return batch;
  }

  /** A batch whose answer was lost is never sent again: it may have landed, and would then seem to have conflicted. */
  async #send(batch: Waiting[]): Promise<void> {
    this.#inFlight.add(batch);
    try {
      const query = { name: "commit", text: "select countersign_commit($1) as failed", values: [encode(batch)] };
      const { rows } = await this.#pool.use((client) => client.query<{ failed: number[] }>(query));
      const failed = new Set(rows[0]?.failed);
      for (const [place, commit] of batch.entries()) commit.resolve(!failed.has(place));
    } catch (error) {
      // Otherwise each batch behind it would wait out a timeout of its own.
      const staleBefore = performance.now() - this.#timeoutMs;
      const stale = this.#queue.filter(({ since }) => since < staleBefore);
      this.#queue = this.#queue.slice(stale.length);
      for (const commit of batch) commit.reject(error);
      const neverSent = new StoreError((error as Error).message, { cause: error, changedNothing: true });
      for (const commit of stale) commit.reject(neverSent);
    }
    this.#inFlight.delete(batch);
    this.#schedule();
  }
}
