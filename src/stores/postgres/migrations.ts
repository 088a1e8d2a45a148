import type pg from "pg";
import { StoreError } from "../../core/model/errors.ts";
import { newerStoreMessage } from "../sql/driver.ts";
import { firstSchema } from "../sql/schema.ts";
import { commitFunction } from "./commit-function.ts";

const oldestServer = 15;

/** Append only: the nth script takes a store from format n - 1 to n. A change to `commitFunction` needs one too. */
const migrations = [
  `${firstSchema({
    key: 'text collate "C"',
    stream: 'text collate "C"',
    time: "double precision",
    serial: "bigint generated always as identity primary key",
    narrow: "",
  })}
  create table countersign_format (version integer not null);
  insert into countersign_format values (0);`,
];

async function checkServer(client: pg.ClientBase, name: string): Promise<void> {
  const { rows } = await client.query(
    `select current_setting('server_version_num')::integer / 10000 as major, current_setting('server_encoding') as encoding`,
  );
  const [{ major, encoding }] = rows;
  if (major < oldestServer) throw new StoreError(`${name} runs version ${major}. It needs ${oldestServer} or later.`);
  if (encoding !== "UTF8") throw new StoreError(`${name} has the encoding ${encoding}. It needs a UTF8 database.`);
}

async function formatOf(client: pg.ClientBase, name: string): Promise<number> {
  // `to_regclass` may answer from a cache that predates the migration which we have just waited for.
  const found = await client.query(
    "select from pg_tables where tablename = 'countersign_format' and schemaname = any (current_schemas(false))",
  );
  if (found.rowCount === 0) return 0;
  const [{ version }] = (await client.query("select version from countersign_format")).rows;
  if (version > migrations.length) throw new StoreError(newerStoreMessage(name, version, migrations.length));
  return version;
}

/** Any number of nodes may do this at once: one migrates in a single transaction, and the others wait for it. */
export async function migrate(client: pg.ClientBase, name: string, create: boolean): Promise<void> {
  await checkServer(client, name);
  const format = await formatOf(client, name);
  if (format === migrations.length) return;
  if (format === 0 && !create) throw new StoreError(`${name} does not exist: that database has no Countersign tables.`);
  await client.query("begin; select pg_advisory_xact_lock(hashtextextended('countersign_format', 0))");
  const scripts = migrations.slice(await formatOf(client, name));
  if (scripts.length > 0) scripts.push(commitFunction, `update countersign_format set version = ${migrations.length}`);
  for (const script of scripts) await client.query(script);
  await client.query("commit");
}
