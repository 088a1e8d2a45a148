// The least that a ledger can do, with no Countersign in it: a claim, a completion and two audit rows, in two commits.
import { randomUUID } from "node:crypto";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import pg from "pg";
import { type Contender, type MakeContender, tally } from "./task.ts";

type Write = { key: string; isClaim: boolean; body: string };

const schema = (serial: string): string => `
  create table if not exists bare_calls (key text primary key, state text not null, body text not null);
  create table if not exists bare_audit (id ${serial} primary key, key text not null, body text not null);`;

/** Writes that are asked for while a commit is under way share the next one. */
function groupCommitting(commit: (batch: Write[]) => unknown): Contender["once"] {
  let batch: Write[] = [];
  let last: Promise<unknown> = Promise.resolve();
  const write = (item: Write): Promise<unknown> => {
    if (batch.push(item) > 1) return last;
    last = last.then(async () => {
      await setImmediate();
      const taken = batch;
      batch = [];
      await commit(taken);
    });
    return last;
  };
  return async (invoice) => {
    const key = randomUUID();
    await write({ key, isClaim: true, body: JSON.stringify({ invoice, cents: 500 }) });
    await write({ key, isClaim: false, body: JSON.stringify({ receipt: ++tally.executed }) });
  };
}

export const bareSqlite: MakeContender = async (location) => {
  const database = new DatabaseSync(location);
  database.exec(`pragma journal_mode = wal; pragma synchronous = full; ${schema("integer")}`);
  const claim = database.prepare("insert into bare_calls values (?, 'running', ?) on conflict do nothing");
  const complete = database.prepare("update bare_calls set state = 'done', body = ?2 where key = ?1");
  const audit = database.prepare("insert into bare_audit (key, body) values (?, ?)");
  const once = groupCommitting((batch) => {
    database.exec("begin immediate");
    for (const { key, isClaim, body } of batch) {
      (isClaim ? claim : complete).run(key, body);
      audit.run(key, body);
    }
    database.exec("commit");
  });
  return { once, close: async () => database.close() };
};

export const barePostgres: MakeContender = async (location) => {
  const client = new pg.Client(location);
  await client.connect();
  await client.query(schema("bigserial"));
  const text = `
    with batch as (select * from unnest($1::text[], $2::boolean[], $3::text[]) as batch (key, is_claim, body)),
      written as (
        insert into bare_calls select key, case when is_claim then 'running' else 'done' end, body from batch
        on conflict (key) do update set state = excluded.state, body = excluded.body
      )
    insert into bare_audit (key, body) select key, body from batch`;
  const once = groupCommitting((batch) => {
    const values = (["key", "isClaim", "body"] as const).map((column) => batch.map((write) => write[column]));
    return client.query({ name: "batch", text, values });
  });
  return { once, close: () => client.end() };
};
