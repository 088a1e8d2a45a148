import { StoreError } from "../../core/model/errors.ts";
import { type Change, type Dialect, type Driver, meetsExpectation, type Query } from "../sql/driver.ts";
import type { PreparedWrite } from "../sql/rows.ts";
import { Commits } from "./commits.ts";
import type { PostgresOptions } from "./index.ts";
import { migrate } from "./migrations.ts";
import { Notifications } from "./notifications.ts";
import { Pool } from "./pool.ts";
import { numbered, Reads } from "./reads.ts";

interface Session {
  pool: Pool;
  reads: Reads;
  commits: Commits;
  notifications: Notifications;
}

const notOpen = "The PostgreSQL store is not open. Call runtime.start() first.";

export class PostgresDriver implements Driver {
  readonly dialect: Dialect = {
    inList: "= any (?)",
    using: () => "",
    unindexedId: "id || ''",
    eachRow: "json_array_elements(?::json)",
    labels: {
      matching: "select number from countersign_matching(?) as number where number < ? order by number desc",
      term: ({ text, isPrefix }) => `'${text}'${isPrefix ? ":*" : ""}`,
      operators: { and: " & ", or: " | " },
    },
    streams: {
      key: "?",
      summaries: `select entry.stream, owner, at as "lastAt", sequence as "lastSequence"
         from (select max(sequence) as last from countersign_entries where stream > ? group by stream order by stream limit ?) as ends
         join countersign_entries as entry on entry.sequence = ends.last order by entry.stream`,
    },
  };
  readonly #url: string;
  readonly #options: Required<PostgresOptions>;
  #session: Session | undefined;
  #opening: Promise<void> | undefined;
  #working = 0;
  #onIdle: (() => void) | undefined;

  constructor(url: string, options: Required<PostgresOptions>) {
    this.#url = url;
    this.#options = options;
  }

  open(): Promise<void> {
    this.#opening ??= this.#connect().catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  async #connect(): Promise<void> {
    const { connections, timeoutMs } = this.#options;
    const pool = await Pool.create(this.#url, connections, timeoutMs);
    try {
      await pool.refuseTransactionPooler();
      await pool.use((client) => migrate(client, pool.name, this.#options));
    } catch (error) {
      await pool.close();
      throw error;
    }
    const commits = new Commits(pool, timeoutMs);
    this.#session = { pool, commits, reads: new Reads(pool), notifications: new Notifications(pool) };
  }

  async close(): Promise<void> {
    await this.#opening?.catch(() => {});
    const session = this.#session;
    this.#session = undefined;
    this.#opening = undefined;
    if (!session) return;
    if (this.#working > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    await session.notifications.close();
    await session.pool.close();
  }

  /** A secret kept in the database would let whoever can write to it sign approvals. */
  async defaultSecret(): Promise<undefined> {}

  async now(): Promise<number> {
    const sql = "select (extract(epoch from clock_timestamp()) * 1000)::float8 as now";
    return ((await this.select({ sql, parameters: [] })) as [{ now: number }])[0].now;
  }

  select<Row>(query: Query): Promise<Row[]> {
    return this.#work(({ reads }) => reads.select<Row>(query));
  }

  commit(writes: PreparedWrite[]): Promise<boolean> {
    return this.#work(async ({ commits, notifications }) => {
      const applied = await commits.add(writes);
      if (applied) notifications.committed(writes);
      return applied;
    });
  }

  transact(changes: readonly Change[]): Promise<number[] | undefined> {
    return this.#work(({ pool }) =>
      pool.use(async (client) => {
        const counts: number[] = [];
        await client.query("begin");
        for (const change of changes) {
          const changed = (await client.query(numbered(change))).rowCount ?? 0;
          if (!meetsExpectation(change, changed)) break;
          counts.push(changed);
        }
        const isWhole = counts.length === changes.length;
        await client.query(isWhole ? "commit" : "rollback");
        return isWhole ? counts : undefined;
      }),
    );
  }

  /** Old row versions go when the server next vacuums, and its log when that is recycled. */
  async scrub(): Promise<void> {}

  watch(listener: () => void): void {
    if (!this.#session) throw new StoreError(notOpen, { changedNothing: true });
    this.#session.notifications.watch(listener);
  }

  /** `close` waits for this work. */
  async #work<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    if (!this.#session) throw new StoreError(notOpen, { changedNothing: true });
    this.#working += 1;
    try {
      return await work(this.#session);
    } finally {
      if (--this.#working === 0) this.#onIdle?.();
    }
  }
}
