import type pg from "pg";
import { StoreError } from "../../core/model/errors.ts";
import { newerStoreMessage, notMigratedMessage, type Parameter } from "../sql/driver.ts";
import { termsSql } from "../sql/labels.ts";
import { isOpenSql } from "../sql/rows.ts";
import { type ColumnTypes, firstSchema } from "../sql/schema.ts";
import { heldCalls, lastOrder, listAsAwaited, secondSchema } from "../sql/second-format.ts";
import { commitFunction } from "./commit-function.ts";
import { numbered } from "./reads.ts";

const oldestServer = 15;
/** A migration reads every call, so it may take far longer than the store's limit for one query. */
const migrationMs = 6 * 3_600_000;

const types: ColumnTypes = {
  key: 'text collate "C"',
  stream: 'text collate "C"',
  time: "double precision",
  serial: "bigint generated always as identity primary key",
  narrow: "",
};

type Run = <Row>(sql: string, parameters?: Parameter[]) => Promise<Row[]>;

export async function toFirstFormat(run: Run): Promise<void> {
  await run(`${firstSchema(types)}
    create table countersign_format (version integer not null);
    insert into countersign_format values (0);`);
}

async function toSecondFormat(run: Run): Promise<void> {
  // The server refuses JSON that holds a NUL or half of a surrogate pair anywhere.
  const readable = String.raw`regexp_replace(body, E'\\\\u(0000|d[89a-f][0-9a-f]{2})', E'\\\\ufffd', 'g')`;
  // The constraint stops a format 1 batch that was already waiting for this transaction's locks.
  await run(`${secondSchema(types, `${readable}::json ->> 'resource'`)}
    create sequence countersign_order minvalue 0;
    select setval('countersign_order', (${lastOrder}));
    alter table countersign_calls add constraint countersign_calls_ordered
      check (is_change = 0 or proposed > 0 and (settled is null) = (${isOpenSql("state")}));

    alter table countersign_labels add column terms tsvector
      generated always as (array_to_tsvector(string_to_array(${termsSql("")}, ' '))) stored;
    create index countersign_labels_terms on countersign_labels using gin (terms) with (gin_pending_list_limit = 256);
    create function countersign_matching(expression text) returns setof bigint language sql stable
      set enable_bitmapscan = on set enable_seqscan = off
      as 'select number from countersign_labels where terms @@ expression::tsquery';

    create function countersign_list_awaited() returns trigger language plpgsql as $$
    begin
      delete from countersign_awaited
        where call_id = new.id and key = any (array(select json_array_elements_text(old.awaited::json)));
      insert into countersign_awaited select json_array_elements_text(new.awaited::json), new.id;
      return null;
    end $$;
    create trigger countersign_awaited_added after insert on countersign_calls
      for each row when (new.awaited is not null) execute function countersign_list_awaited();
    create trigger countersign_awaited_changed after update on countersign_calls
      for each row when (new.awaited is distinct from old.awaited) execute function countersign_list_awaited();`);
  for (const row of await run<{ id: string; body: string }>(heldCalls)) {
    const { text, values } = numbered(listAsAwaited(row));
    await run(text, values);
  }
}

/** Append only: the nth step takes a store from format n - 1 to n. A change to `commitFunction` needs one too. */
const migrations = [toFirstFormat, toSecondFormat];

async function checkServer(client: pg.ClientBase, name: string): Promise<void> {
  const { rows } = await client.query(
    `select current_setting('server_version_num')::integer / 10000 as major, current_setting('server_encoding') as encoding`,
  );
  const [{ major, encoding }] = rows;
  if (major < oldestServer) throw new StoreError(`${name} runs version ${major}. It needs ${oldestServer} or later.`);
  if (encoding !== "UTF8") throw new StoreError(`${name} has the encoding ${encoding}. It needs a UTF8 database.`);
}

/**
 * The store's schema is the first in the search path. The server's default path begins with "$user", which names a
 * schema only if someone makes it, so there a store that already exists further along stays in use.
 */
async function schemaOf(client: pg.ClientBase, name: string): Promise<string> {
  const { rows } = await client.query(`
    select first, to_regnamespace(first) = to_regnamespace(quote_ident(current_schema())) as usable, coalesce(
      (select schemaname from pg_tables where first = '"$user"' and tablename = 'countersign_format'
        and schemaname = any (current_schemas(false)) order by array_position(current_schemas(false), schemaname) limit 1),
      current_schema()) as schema
    from substring(current_setting('search_path') from '"(?:[^"]|"")+"|[^", ]+') as first`);
  const [{ first, usable, schema }] = rows;
  if (schema === null || (first !== '"$user"' && !usable)) {
    throw new StoreError(
      `${name} cannot use the first schema of its search path (${first}). Create it, or grant its use to this role.`,
    );
  }
  return schema;
}

async function formatOf(client: pg.ClientBase, name: string, schema: string): Promise<number> {
  // `to_regclass` may answer from a cache that predates the migration which we have just waited for.
  const found = await client.query("select from pg_tables where tablename = 'countersign_format' and schemaname = $1", [
    schema,
  ]);
  if (found.rowCount === 0) return 0;
  const [{ version }] = (await client.query("select version from countersign_format")).rows;
  if (version > migrations.length) throw new StoreError(newerStoreMessage(name, version, migrations.length));
  return version;
}

/** Any number of nodes may do this at once: one migrates in a single transaction, and the others wait for it. */
export async function migrate(
  client: pg.ClientBase,
  name: string,
  allowed: { create: boolean; migrate: boolean },
): Promise<void> {
  await checkServer(client, name);
  const schema = await schemaOf(client, name);
  const format = await formatOf(client, name, schema);
  if (format === migrations.length) return;
  if (!allowed.migrate) throw new StoreError(notMigratedMessage(name));
  if (format === 0 && !allowed.create)
    throw new StoreError(`${name} does not exist: that database has no Countersign tables.`);
  const run: Run = async (text, values) =>
    (await client.query({ text, values, query_timeout: migrationMs } as pg.QueryConfig)).rows;
  await run(`begin; set local statement_timeout = ${migrationMs}; set local enable_seqscan = on`);
  await run("select set_config('search_path', quote_ident($1), true)", [schema]);
  await run("select pg_advisory_xact_lock(hashtextextended('countersign_format', 0))");
  const steps = migrations.slice(await formatOf(client, name, schema));
  for (const step of steps) await step(run);
  if (steps.length > 0) await run(`${commitFunction}; update countersign_format set version = ${migrations.length}`);
  await run("commit");
}
