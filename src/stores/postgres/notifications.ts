import { randomUUID } from "node:crypto";
import type pg from "pg";
import { columns, type PreparedWrite } from "../sql/rows.ts";
import type { Pool } from "./pool.ts";

const channel = "countersign";
const gatherMs = 20;
const reconnectMs = 500;

/** Whether the write leaves work that some node should take up now, and not at a lease's end or an expiry. */
function makesDue({ operation, values }: PreparedWrite, now: number): boolean {
  const dueAt = values[(columns[operation] as readonly string[]).indexOf("due_at")];
  return typeof dueAt === "number" && dueAt <= now;
}

/** Tells other nodes that work is due. A lost notification costs them one polling period, so failures are ignored. */
export class Notifications {
  readonly #pool: Pool;
  readonly #node = randomUUID();
  readonly #listeners = new Set<() => void>();
  #client: pg.Client | undefined;
  #reconnect: NodeJS.Timeout | undefined;
  #gathering: NodeJS.Timeout | undefined;

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  /** NOTIFY holds a server-wide lock until its transaction is on disk, so it is sent apart from the commit. */
  committed(writes: readonly PreparedWrite[]): void {
    const now = Date.now();
    if (this.#gathering || !writes.some((write) => makesDue(write, now))) return;
    this.#gathering = setTimeout(() => this.#notify(), gatherMs);
  }

  async #notify(): Promise<void> {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    await this.#pool.use((client) => client.query(`notify ${channel}, '${this.#node}'`)).catch(() => {});
  }

  watch(listener: () => void): void {
    if (this.#listeners.size === 0) this.#listen();
    this.#listeners.add(listener);
  }

  async #listen(): Promise<void> {
    const client = this.#pool.newClient();
    const tell = (): void => {
      for (const listener of this.#listeners) listener();
    };
    const lost = (): void => {
      if (this.#client !== client) return;
      this.#client = undefined;
      client.end().catch(() => {});
      this.#reconnect = setTimeout(() => this.#listen(), reconnectMs);
    };
    this.#client = client;
    client.on("error", lost).on("notification", ({ payload }) => payload === this.#node || tell());
    try {
      await client.connect();
      await client.query(`listen ${channel}`);
    } catch {
      return lost();
    }
    // Whatever was sent while we were not listening is gone.
    tell();
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    this.#listeners.clear();
    clearTimeout(this.#reconnect);
    await Promise.allSettled([client?.end(), this.#gathering && this.#notify()]);
  }
}
