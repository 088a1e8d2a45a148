import type { Store } from "../../core/model/store.ts";
import { sqlStore } from "../sql/store.ts";
import { PostgresDriver } from "./driver.ts";

export interface PostgresOptions {
  /** The most connections that this process uses, besides one for notifications. Default 8. */
  connections?: number;
  /** How long to wait for a connection or an answer before failing with `StoreError`. Default 10,000. */
  timeoutMs?: number;
  /** With false, a database that holds no store yet is refused. Default true. */
  create?: boolean;
  /** @internal With false, a store that would have to be made or upgraded is refused. */
  migrate?: boolean;
}

/**
 * A store in a PostgreSQL database (15 or later), which any number of nodes may share. It needs the `pg` package.
 * Its tables are named `countersign_*`, and are made on first use in the first schema of the search path.
 */
export function postgres(url: string, options: PostgresOptions = {}): Store {
  // The URL is never repeated in a message, since it may hold a password.
  if (typeof url !== "string" || !/^postgres(ql)?:\/\//i.test(url)) {
    throw new TypeError("postgres() needs a URL such as postgres://user:password@host/database.");
  }
  const { connections = 8, timeoutMs = 10_000, create = true, migrate = true } = options;
  for (const [name, value] of Object.entries({ connections, timeoutMs })) {
    if (!Number.isInteger(value) || value < 1) throw new TypeError(`postgres(): "${name}" must be a positive integer.`);
  }
  return sqlStore(new PostgresDriver(url, { connections, timeoutMs, create, migrate }));
}
