import type { Store } from "../../core/model/store.ts";
import { sqlStore } from "../sql/store.ts";
import { SqliteDriver } from "./driver.ts";

export interface SqliteOptions {
  /** How long to wait for another process's write lock before failing with `StoreError`. Default 5,000. */
  lockWaitMs?: number;
  /** @internal With false, a store that would have to be made or upgraded is refused. */
  migrate?: boolean;
}

/**
 * A store in one SQLite file, which processes on the same machine may share. The file is made if it is missing.
 * `":memory:"` gives a private store that lasts until it is closed.
 */
export function sqlite(path: string, options: SqliteOptions = {}): Store {
  if (typeof path !== "string" || path === "") throw new TypeError('sqlite() needs the path of a file, or ":memory:".');
  return sqlStore(new SqliteDriver(path, options.lockWaitMs ?? 5000, options.migrate ?? true));
}
