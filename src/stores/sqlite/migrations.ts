import { StoreError } from "../../core/model/errors.ts";
import { newerStoreMessage, notMigratedMessage } from "../sql/driver.ts";
import { termsSql } from "../sql/labels.ts";
import { type ColumnTypes, firstSchema } from "../sql/schema.ts";
import { heldCalls, lastOrder, listAsAwaited, secondSchema, upgradedMessage } from "../sql/second-format.ts";
import { bindable, type Connection } from "./connection.ts";

/** "CSGN", in the file's header. */
export const applicationId = 0x4353474e;

/**
 * For every connection. Without `fullfsync`, macOS leaves a commit in the drive's cache. A commit that splits a page
 * walks the whole page cache, so a larger one is slower.
 */
export const connectionSettings = `
  pragma busy_timeout = 0;
  pragma synchronous = full;
  pragma fullfsync = on;
  pragma secure_delete = on;
  pragma temp_store = memory;
  pragma cache_size = -8192;
  pragma wal_autocheckpoint = 8000;
  pragma journal_size_limit = 67108864;`;

const types: ColumnTypes = {
  key: "text",
  stream: "integer",
  time: "integer",
  serial: "integer primary key autoincrement",
  narrow: "without rowid",
};

export function toFirstFormat(connection: Connection): void {
  // A commit writes every page that it touches. Numbered in order of first use, the streams that are active share the
  // last few pages of each index; by name, each would have a page of its own.
  connection.script(`${firstSchema(types)}
    create table countersign_streams (id integer primary key, name text not null unique);`);
}

function toSecondFormat(connection: Connection): void {
  const forgetTerms = `insert into countersign_terms (countersign_terms, rowid, terms)
    select 'delete', old.number, ${termsSql("old.")} where old.words is not null`;
  // Every step of a call leaves a row for the sealer. A format 1 process leaves `format` out of it, so it can't move a call.
  connection.script(`${secondSchema(types, "body ->> '$.resource'")}
    create table countersign_order (last integer not null);
    insert into countersign_order ${lastOrder};

    create trigger countersign_awaited_changed after update of awaited on countersign_calls begin
      delete from countersign_awaited where call_id = old.id and key in (select value from json_each(old.awaited));
      insert into countersign_awaited select value, new.id from json_each(new.awaited);
    end;

    create virtual table countersign_terms using fts5 (terms, content = '', tokenize = 'ascii', detail = none, columnsize = 0);
    insert into countersign_terms (countersign_terms, rank) values ('secure-delete', 1);
    create trigger countersign_labels_changed after update of words on countersign_labels when new.words is not old.words begin
      ${forgetTerms};
      insert into countersign_terms (rowid, terms) select new.number, ${termsSql("new.")} where new.words is not null;
    end;
    create trigger countersign_labels_deleted after delete on countersign_labels begin ${forgetTerms}; end;

    alter table countersign_unsealed add column format integer;
    create trigger countersign_older_writer before insert on countersign_unsealed when new.format is null begin
      select raise(abort, '${upgradedMessage}');
    end;`);
  for (const row of connection.select<{ id: string; body: string }>(heldCalls)) {
    const { sql, parameters } = listAsAwaited(row);
    connection.change(sql, bindable(parameters));
  }
}

/** Append only: the nth step takes a store from format n - 1 to n. */
const migrations = [toFirstFormat, toSecondFormat];

/** Throws unless the file is empty, or a store of a format that this release knows. */
export function formatOf(connection: Connection, path: string): number {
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
export function migrate(connection: Connection, path: string, mayMigrate = true): void {
  const format = formatOf(connection, path);
  if (!mayMigrate && format < migrations.length) throw new StoreError(notMigratedMessage(path));
  connection.script(`pragma journal_mode = wal; ${connectionSettings}`);
  if (format === migrations.length) return;
  connection.transaction(() => {
    // Read again under the lock: another process may have migrated meanwhile.
    for (const step of migrations.slice(formatOf(connection, path))) step(connection);
    connection.script(`pragma application_id = ${applicationId}; pragma user_version = ${migrations.length}`);
    return true;
  });
}
