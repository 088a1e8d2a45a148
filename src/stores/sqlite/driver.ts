import { closeSync, existsSync, openSync, statSync } from "node:fs";
import { dirname, resolve as resolvePath } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { StoreError } from "../../core/model/errors.ts";
import {
  type Change,
  type Dialect,
  type Driver,
  meetsExpectation,
  type Query,
  type QueuedCommit,
} from "../sql/driver.ts";
import type { PreparedWrite } from "../sql/rows.ts";
import { writeBatch } from "./batch.ts";
import { bindable, Connection, loadDatabaseClass } from "./connection.ts";
import { migrate } from "./migrations.ts";
import { newSecret, readOrCreateSecret, secretPathOf } from "./secret.ts";

const inMemory = ":memory:";
const commitsPerBatch = 512;

interface QueuedRead {
  query: Query;
  resolve(rows: never[]): void;
  reject(error: unknown): void;
}

function isLocked(error: unknown): boolean {
  return error instanceof Error && /database is locked|locking protocol/.test(error.message);
}

function createPrivateFile(path: string): void {
  if (!existsSync(dirname(path)))
    throw new StoreError(`Cannot open ${path}: the folder ${dirname(path)} does not exist.`);
  try {
    // Only ever a new file: closing any descriptor of a database drops this process's locks on it.
    closeSync(openSync(path, "wx", 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    if (statSync(path).isDirectory()) throw new StoreError(`${path} is a folder. Give the path of a file in it.`);
  }
}

export class SqliteDriver implements Driver {
  readonly dialect: Dialect = {
    inList: "in (select value from json_each(?))",
    using: (index) => ` indexed by ${index}`,
    unindexedId: "id",
    streams: {
      key: "(select id from countersign_streams where name = ?)",
      summaries: `select name as stream, owner, at as "lastAt", sequence as "lastSequence" from countersign_streams
        cross join countersign_entries on sequence = (select max(sequence) from countersign_entries where stream = id)
        where name > ? order by name limit ?`,
      forget: `delete from countersign_streams where name = ?
        and not exists (select 1 from countersign_calls where stream = countersign_streams.id)`,
    },
  };
  readonly #path: string;
  readonly #lockWaitMs: number;
  #connection: Connection | undefined;
  #opening: Promise<void> | undefined;
  #memorySecret: string | undefined;
  readonly #queue: QueuedCommit[] = [];
  readonly #reads: QueuedRead[] = [];
  #flushing: Promise<void> | undefined;

  constructor(path: string, lockWaitMs: number) {
    this.#path = path === inMemory ? path : resolvePath(path);
    this.#lockWaitMs = lockWaitMs;
  }

  open(): Promise<void> {
    this.#opening ??= this.#connect().catch((error) => {
      this.#opening = undefined;
      throw this.#explain(error);
    });
    return this.#opening;
  }

  async #connect(): Promise<void> {
    const Database = await loadDatabaseClass();
    if (this.#path !== inMemory) createPrivateFile(this.#path);
    const connection = new Connection(new Database(this.#path));
    try {
      // SQLite's own waiting would block the event loop, so `#patiently` does it.
      connection.script("pragma busy_timeout = 0");
      await this.#patiently(() => migrate(connection, this.#path));
    } catch (error) {
      connection.close();
      throw error;
    }
    this.#connection = connection;
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    await this.#flushing;
    this.#read();
    this.#connection?.close();
    this.#connection = undefined;
    this.#opening = undefined;
  }

  async defaultSecret(): Promise<string> {
    if (this.#path !== inMemory) return readOrCreateSecret(secretPathOf(this.#path));
    this.#memorySecret ??= newSecret();
    return this.#memorySecret;
  }

  select<Row>(query: Query): Promise<Row[]> {
    return new Promise((resolve, reject) => {
      if (this.#reads.push({ query, resolve, reject }) === 1) process.nextTick(() => this.#read());
    });
  }

  /** Taking a read lock costs more than most look-ups, so those that are asked for together share one. */
  #read(): void {
    const reads = this.#reads.splice(0);
    if (reads.length === 0) return;
    const run = ({ query }: QueuedRead): never[] => this.#opened().select(query.sql, bindable(query.parameters));
    try {
      const answers =
        reads.length === 1 ? reads.map(run) : this.#opened().transaction(() => reads.map(run), "deferred");
      for (const [place, read] of reads.entries()) read.resolve(answers?.[place] ?? []);
    } catch {
      // Each tries again alone, and gets its own answer or error.
      for (const read of reads) this.#patiently(() => run(read)).then(read.resolve, read.reject);
    }
  }

  commit(writes: PreparedWrite[]): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ writes, resolve, reject });
      this.#flushing ??= this.#flush();
    });
  }

  async #flush(): Promise<void> {
    while (this.#queue.length > 0) {
      // Everything that is asked for in this turn of the event loop shares one fsync.
      await setImmediate();
      let batch: QueuedCommit[] = [];
      try {
        const applied = await this.#patiently(() => {
          batch = this.#queue.slice(0, commitsPerBatch);
          return writeBatch(this.#opened(), batch);
        });
        for (const [place, commit] of batch.entries()) commit.resolve(applied[place] === true);
      } catch (error) {
        for (const commit of batch) commit.reject(error);
      }
      this.#queue.splice(0, batch.length);
    }
    this.#flushing = undefined;
  }

  async transact(changes: readonly Change[]): Promise<number[] | undefined> {
    await setImmediate();
    return this.#patiently(() => {
      const connection = this.#opened();
      return connection.transaction(() => {
        const counts: number[] = [];
        for (const change of changes) {
          const changed = connection.change(change.sql, bindable(change.parameters));
          if (!meetsExpectation(change, changed)) return undefined;
          counts.push(changed);
        }
        return counts;
      });
    });
  }

  scrub(): Promise<void> {
    return this.#patiently(() => {
      const [result] = this.#opened().select<{ busy: number }>("pragma wal_checkpoint(truncate)");
      if (result?.busy) throw new Error("database is locked");
    });
  }

  #opened(): Connection {
    if (!this.#connection)
      throw new StoreError(`The store ${this.#path} is not open. Call runtime.start() first.`, {
        changedNothing: true,
      });
    return this.#connection;
  }

  /** Runs synchronous work, trying again between timers while another process holds the lock. */
  async #patiently<Result>(work: () => Result): Promise<Result> {
    for (let lockedSince: number | undefined; ; ) {
      try {
        return work();
      } catch (error) {
        lockedSince ??= performance.now();
        const waitedMs = performance.now() - lockedSince;
        if (!isLocked(error) || waitedMs >= this.#lockWaitMs) throw this.#explain(error);
        await setTimeout(1 + Math.random() * Math.min(10, waitedMs / 20));
      }
    }
  }

  #explain(cause: unknown): StoreError {
    if (cause instanceof StoreError) return cause;
    const { message } = cause as Error;
    let problem = `failed: ${message}`;
    if (isLocked(cause)) problem = `stayed locked by another process for ${this.#lockWaitMs} ms`;
    else if (/disk is full|disk I\/O error|ENOSPC/.test(message))
      problem = `cannot be written; its disk may be full (${message})`;
    else if (/not a database/.test(message)) problem = "is not an SQLite database. It was not changed";
    // An I/O error may come from the flush, when the commit is already in the file.
    const changedNothing = isLocked(cause) || /disk is full|readonly database/.test(message);
    return new StoreError(`The store ${this.#path} ${problem}.`, { cause, changedNothing });
  }
}
