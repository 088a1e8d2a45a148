import { closeSync, existsSync, openSync, statSync } from "node:fs";
import { dirname, resolve as resolvePath } from "node:path";
import { setImmediate } from "node:timers/promises";
import { StoreError } from "../../core/model/errors.ts";
import type { CommitOptions } from "../../core/model/store.ts";
import type { Change, Dialect, Driver, Query, QueuedCommit } from "../sql/driver.ts";
import type { PreparedWrite } from "../sql/rows.ts";
import { streamNumber, unitsFor } from "./batch.ts";
import { bindable, Connection, isLocked, patiently, plannedOnce } from "./connection.ts";
import { libraryName, loadDatabaseClass } from "./library.ts";
import { connectionSettings, migrate } from "./migrations.ts";
import { checkSecretNotMissing, newSecret, readOrCreateSecret, secretPathOf } from "./secret.ts";
import { localWriter, threadWriter, type Writer } from "./writer.ts";
import type { Step, UnitResult } from "./writer-script.ts";

const inMemory = ":memory:";
const commitsPerBatch = 512;
/** Each caller goes on working once it is answered, so answering a whole batch at once would hold the event loop. */
const answersPerTurn = 8;

/** A commit resolves only when it is in the file, where the next read finds it. */
interface Session {
  reader: Connection;
  writer: Writer;
}

interface QueuedRead {
  query: Query;
  resolve(rows: never[]): void;
  reject(error: unknown): void;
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
    eachRow: "json_each(?)",
    labels: {
      matching:
        "select rowid as number from countersign_terms where countersign_terms match ? and rowid < cast(? as integer) order by rowid desc",
      term: ({ text, isPrefix }) => `"${text}"${isPrefix ? "*" : ""}`,
      operators: { and: " AND ", or: " OR " },
    },
    streams: {
      key: streamNumber,
      summaries: `select name as stream, owner, at as "lastAt", sequence as "lastSequence" from countersign_streams
        cross join countersign_entries on sequence = (select max(sequence) from countersign_entries where stream = id)
        where name > ? order by name limit ?`,
      forget: `delete from countersign_streams where name = ?
        and not exists (select 1 from countersign_calls where stream = countersign_streams.id)`,
    },
  };
  readonly #path: string;
  readonly #lockWaitMs: number;
  readonly #mayMigrate: boolean;
  #session: Session | undefined;
  #closing: Promise<void> | undefined;
  #opening: Promise<void> | undefined;
  #memorySecret: string | undefined;
  readonly #queue: QueuedCommit[] = [];
  #answering = 0;
  #lastWriteMs = 0;
  readonly #reads: QueuedRead[] = [];

  constructor(path: string, lockWaitMs: number, mayMigrate = true) {
    this.#mayMigrate = mayMigrate;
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
    await this.#closing?.catch(() => {});
    const Database = await loadDatabaseClass();
    if (this.#path !== inMemory) createPrivateFile(this.#path);
    const reader = new Connection(new Database(this.#path));
    try {
      // SQLite's own waiting would block the event loop, so `patiently` does it.
      reader.script("pragma busy_timeout = 0");
      await patiently(() => migrate(reader, this.#path, this.#mayMigrate), this.#lockWaitMs);
      this.#session = { reader, writer: await this.#writerBeside(reader) };
    } catch (error) {
      reader.close();
      throw error;
    }
  }

  async #writerBeside(reader: Connection): Promise<Writer> {
    const [path, lockWaitMs] = [this.#path, this.#lockWaitMs];
    if (path === inMemory) return localWriter(reader, lockWaitMs);
    try {
      return await threadWriter({ library: libraryName(), path, settings: connectionSettings, lockWaitMs });
    } catch (error) {
      if (isLocked(error)) throw error;
      const [cause] = (error as Error).message.split("\n");
      process.emitWarning(
        `Countersign could not start a thread to write ${path} (${cause}), so each flush will block the event loop.`,
      );
      return localWriter(reader, lockWaitMs);
    }
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    this.#sendAll();
    this.#read();
    const session = this.#session;
    this.#session = undefined;
    this.#opening = undefined;
    if (session) this.#closing = session.writer.close().finally(() => session.reader.close());
    await this.#closing;
  }

  async defaultSecret(): Promise<string> {
    if (this.#path === inMemory) {
      this.#memorySecret ??= newSecret();
      return this.#memorySecret;
    }
    await checkSecretNotMissing(this.#path, this.#lockWaitMs).catch((error) => {
      throw this.#explain(error);
    });
    // First, so that no secret is left beside a path that can't be a store.
    await this.open();
    return readOrCreateSecret(secretPathOf(this.#path));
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
    const run = ({ query }: QueuedRead): never[] => this.#opened().reader.select(query.sql, bindable(query.parameters));
    try {
      const answers =
        reads.length === 1 ? reads.map(run) : this.#opened().reader.transaction(() => reads.map(run), "deferred");
      for (const [place, read] of reads.entries()) read.resolve(answers?.[place] ?? []);
    } catch {
      // Each tries again alone, and gets its own answer or error.
      for (const read of reads) {
        patiently(() => run(read), this.#lockWaitMs).then(read.resolve, (error) => read.reject(this.#explain(error)));
      }
    }
  }

  commit(writes: PreparedWrite[], { flushLater }: CommitOptions = {}): Promise<boolean> {
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ writes, flushLater, resolve, reject }) === 1) this.#sendSoon();
    });
  }

  /**
   * What is asked for in this turn of the event loop, or by those who are just being answered, shares one flush. On a
   * fast disk that wait is cut short, so that the writer works on some commits while this thread prepares others.
   */
  async #sendSoon(): Promise<void> {
    const latest = performance.now() + this.#lastWriteMs / 2;
    do await setImmediate();
    while (this.#answering > 0 && performance.now() < latest);
    this.#sendAll();
  }

  #sendAll(): void {
    while (this.#queue.length > 0) this.#send(this.#queue.splice(0, commitsPerBatch));
  }

  async #send(batch: readonly QueuedCommit[]): Promise<void> {
    const sentAt = performance.now();
    let results: UnitResult[];
    try {
      const units = unitsFor(batch.map(({ writes }) => writes));
      const flushLater = batch.every((commit) => commit.flushLater);
      [, ...results] = await this.#write((writer) => writer.write(units, flushLater));
    } catch (error) {
      for (const commit of batch) commit.reject(error);
      return;
    }
    this.#lastWriteMs = performance.now() - sentAt;
    this.#answering += 1;
    for (const [place, commit] of batch.entries()) {
      if (place > 0 && place % answersPerTurn === 0) await setImmediate();
      commit.resolve(Boolean(results[place]));
    }
    this.#answering -= 1;
  }

  async transact(changes: readonly Change[]): Promise<number[] | undefined> {
    await setImmediate();
    const steps = changes.map(
      ({ sql, parameters, expect }): Step => [{ sql: plannedOnce(sql), expect }, bindable(parameters)],
    );
    return (await this.#write((writer) => writer.write([steps])))[0] ?? undefined;
  }

  scrub(): Promise<void> {
    return this.#write((writer) => writer.scrub());
  }

  async #write<Result>(work: (writer: Writer) => Promise<Result>): Promise<Result> {
    try {
      return await work(this.#opened().writer);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  #opened(): Session {
    if (this.#session) return this.#session;
    throw new StoreError(`The store ${this.#path} is not open. Call runtime.start() first.`, { changedNothing: true });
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
