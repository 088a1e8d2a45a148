import type pg from "pg";
import { StoreError } from "../../core/model/errors.ts";
import { checkPeer } from "../../core/model/peers.ts";

const bigintType = 20;
const deadlock = "40P01";
/** Errors with which the server says that it rolled back: bad data, read-only, a deadlock, no right, no room, a timeout or our own. */
const rolledBack = /^(2[235]|40P01|42|53100|55P03|57014|P0)/;
/** How much longer than the server's own limit we wait, so that its clearer error usually comes first. */
const graceMs = 1000;

async function loadPg(): Promise<typeof pg> {
  checkPeer("The PostgreSQL store", "pg");
  try {
    return (await import("pg")).default;
  } catch (cause) {
    throw new StoreError('The PostgreSQL store needs the "pg" package: npm install pg', { cause });
  }
}

/**
 * Every query here is written for an index. With scans off, a plan that was cached while a table was empty stays
 * good as it fills. No commit may be acknowledged before it is on disk, and on any synchronous
 * replica's, whatever the server's default is or becomes.
 */
function sessionSettings(timeoutMs: number): string {
  return `
    set statement_timeout = ${timeoutMs};
    set idle_in_transaction_session_timeout = ${timeoutMs};
    set default_transaction_isolation = 'read committed';
    set enable_seqscan = off;
    set enable_bitmapscan = off;
    set jit = off;
    select set_config('synchronous_commit', 
      case current_setting('synchronous_commit') when 'remote_apply' then 'remote_apply' else 'on' end, false)`;
}

/**
 * Whether each client keeps one server process to itself. A pooler that hands its connections round fails the first
 * comparison. One that reuses the last to be returned fails the second.
 */
async function keepsSessions(one: pg.Client, other: pg.Client): Promise<boolean> {
  const processOf = async (client: pg.Client): Promise<number> =>
    (await client.query("select pg_backend_pid() as id")).rows[0].id;
  const first = await processOf(one);
  return (await processOf(one)) === first && (await processOf(other)) !== first && (await processOf(one)) === first;
}

/** Connections to one database. One that fails is dropped, and the next use makes another. */
export class Pool {
  readonly #library: typeof pg;
  readonly #config: pg.ClientConfig;
  readonly #pool: pg.Pool;
  readonly #timeoutMs: number;
  readonly #used = new WeakSet<pg.PoolClient>();
  /** Names the database in messages, without the credentials. */
  readonly name: string;

  static async create(url: string, connections: number, timeoutMs: number): Promise<Pool> {
    return new Pool(await loadPg(), url, connections, timeoutMs);
  }

  private constructor(library: typeof pg, url: string, connections: number, timeoutMs: number) {
    const types = new library.TypeOverrides();
    types.setTypeParser(bigintType, Number);
    this.#library = library;
    this.#timeoutMs = timeoutMs;
    this.#config = {
      connectionString: url,
      fallback_application_name: "countersign",
      connectionTimeoutMillis: timeoutMs,
      query_timeout: timeoutMs + graceMs,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
      types,
    };
    try {
      const { host, port, database } = this.newClient();
      this.name = `The PostgreSQL store ${host}:${port}/${database}`;
    } catch (error) {
      throw new StoreError(
        `The PostgreSQL URL cannot be used (${(error as Error).message}). Percent-encode any of / ? # @ in its password.`,
      );
    }
    this.#pool = new library.Pool({ ...this.#config, max: connections, idleTimeoutMillis: 60_000 });
    // A lost connection also fails its query. Unheard, the event would end the host's process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** A connection outside the pool, not yet made. */
  newClient(): pg.Client {
    return new this.#library.Client(this.#config);
  }

  /** Runs `work` on a connection of its own. A deadlock's victim changed nothing, so it is run again. */
  async use<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      let client: pg.PoolClient | undefined;
      let hasBegun = false;
      try {
        client = await this.#pool.connect();
        if (!this.#used.has(client)) await client.query(sessionSettings(this.#timeoutMs));
        this.#used.add(client);
        hasBegun = true;
        const result = await work(client);
        client.release();
        return result;
      } catch (error) {
        // Closing the connection also rolls back whatever it had begun.
        client?.release(true);
        if ((error as pg.DatabaseError).code !== deadlock || tries === 3) throw this.#explain(error, hasBegun);
      }
    }
  }

  /** Uses connections of its own, since a session's settings would stay on those that a pooler lends to others. */
  async refuseTransactionPooler(): Promise<void> {
    const clients = [this.newClient(), this.newClient()] as const;
    try {
      await Promise.all(clients.map((client) => client.on("error", () => {}).connect()));
      if (await keepsSessions(...clients)) return;
    } catch (error) {
      throw this.#explain(error, false);
    } finally {
      await Promise.allSettled(clients.map((client) => client.end()));
    }
    throw new StoreError(
      `${this.name} is behind a pooler in transaction mode, which loses a session's settings and prepared statements. Connect to the database directly, or through a pooler in session mode.`,
    );
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  #explain(cause: unknown, hasBegun: boolean): StoreError {
    if (cause instanceof StoreError) return cause;
    const { message, code = "" } = cause as pg.DatabaseError;
    let problem = "failed";
    if (code === "57014" || /timeout/i.test(message))
      problem = `gave no answer in ${this.#timeoutMs} ms; it may be locked`;
    else if (code === "53100") problem = "cannot be written; its disk is full";
    else if (!(cause instanceof this.#library.DatabaseError) || /^(08|57P)/.test(code)) problem = "cannot be reached";
    const changedNothing = !hasBegun || (cause instanceof this.#library.DatabaseError && rolledBack.test(code));
    return new StoreError(`${this.name} ${problem} (${message || code}).`, { cause, changedNothing });
  }
}
