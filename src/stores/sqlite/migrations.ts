import { StoreError } from "../../core/model/errors.ts";
import { newerStoreMessage } from "../sql/driver.ts";
import { firstSchema } from "../sql/schema.ts";
import type { Connection } from "./connection.ts";

/** "CSGN", in the file's header. */
const applicationId = 0x4353474e;

/** Append only: the nth script takes a store from format n - 1 to n. */
const migrations = [
  // A commit writes every page that it touches. Numbered in order of first use, the streams that are active share the
  // last few pages of each index; by name, each would have a page of its own.
  `${firstSchema({ key: "text", stream: "integer", time: "integer", serial: "integer primary key autoincrement", narrow: "without rowid" })}
  create table countersign_streams (id integer primary key, name text not null unique);`,
];

function formatOf(connection: Connection, path: string): number {
  const [header] = connection.select<{ application: number; format: number; tables: number }>(
    `select application_id as application, user_version as format, (select count(*) from sqlite_schema) as tables
     from pragma_application_id, pragma_user_version`,
  );
  if (header?.application === 0 && header.format === 0 && header.tables === 0) return 0;
  if (header?.application !== applicationId) {
    throw new StoreError(`${path} is another program's database, not a Countersign store. It was not changed.`);
  }
  if (header.format > migrations.length)
    throw new StoreError(newerStoreMessage(path, header.format, migrations.length));
  return header.format;
}

/** Writes nothing until the file is known to be ours. */
export function migrate(connection: Connection, path: string): void {
  const format = formatOf(connection, path);
  connection.script(`
    pragma journal_mode = wal;
    pragma synchronous = full;
    pragma secure_delete = on;
    pragma temp_store = memory;
    pragma cache_size = -32768;
    pragma wal_autocheckpoint = 8000;
    pragma journal_size_limit = 67108864;
  `);
  if (format === migrations.length) return;
  connection.transaction(() => {
    // Read again under the lock: another process may have migrated meanwhile.
    for (const script of migrations.slice(formatOf(connection, path))) connection.script(script);
    connection.script(`pragma application_id = ${applicationId}; pragma user_version = ${migrations.length}`);
    return true;
  });
}
