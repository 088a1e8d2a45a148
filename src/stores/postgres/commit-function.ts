import { columns, isOpenSql, type Operation } from "../sql/rows.ts";
import { upgradedMessage } from "../sql/second-format.ts";

const integers = new Set(["version", "position", "is_change", "in_doubt", "unreported"]);
const conflict = "CS001";

/** Each batch names the format that its rows are laid out for, so that a node of an older release can't write. */
export const batchFormat = 2;

/** Advisory locks live in a fixed table. A batch that needs more than this takes one lock over all commits. */
export const mostLocks = 512;

/** An operation's rows, but for those of commits that have failed. A row is [commit, note, ...values]. */
function input(operation: Operation): string {
  const fields = columns[operation].map((name, place) => {
    const type = integers.has(name) ? "::integer" : /(^|_)at$/.test(name) ? "::float8" : "";
    return `(item->>${place + 2})${type} as ${name}`;
  });
  return `input as materialized (
    select place, (item->>0)::integer as sender, item->>1 as note, ${fields.join(", ")}
    from jsonb_array_elements(batch->'${operation}') with ordinality as items (item, place)
    where (item->>0)::integer <> all (failed))`;
}

/** Further columns, and the SQL that gives each its value. */
type Computed = Record<string, string>;

function insert(table: string, operation: Operation, computed: Computed = {}): string {
  const names = [...columns[operation], ...Object.keys(computed)].join(", ");
  const values = [...columns[operation], ...Object.values(computed)].join(", ");
  return `insert into ${table} as stored (${names}) select ${values} from input order by place on conflict do nothing`;
}

function matching(key: readonly string[]): string {
  return key.map((name) => `stored.${name} = input.${name}`).join(" and ");
}

function update(table: string, operation: Operation, key: readonly string[], computed: Computed = {}): string {
  const terms = columns[operation].filter((name) => !key.includes(name)).map((name) => `${name} = input.${name}`);
  for (const [name, value] of Object.entries(computed)) terms.push(`${name} = ${value}`);
  return `update ${table} as stored set ${terms.join(", ")} from input
    where ${matching(key)} and stored.version + 1 = input.version`;
}

/** A commit has lost if `change` leaves out one of its rows. */
function conditional(operation: Operation, key: readonly string[], change: string): string {
  const names = key.join(", ");
  return `with ${input(operation)}, landed as (${change} returning ${key.map((name) => `stored.${name}`).join(", ")})
    select lost || array(select sender from input where (${names}) not in (select ${names} from landed)),
      notes || array(select note from input where note is not null)
    into lost, notes`;
}

function wake(table: string, operation: Operation, key: readonly string[]): string {
  return `with ${input(operation)}
    update ${table} as stored set due_at = input.due_at, version = stored.version + input.wakes
    from (select ${key.join(", ")}, (array_agg(due_at order by place desc))[1] as due_at, count(*) as wakes
      from input group by ${key.join(", ")}) as input
    where ${matching(key)}`;
}

const recordKey = ["kind", "id"];

const nextOrder = "nextval('countersign_order')";
const firstOrder = {
  proposed: `case when input.is_change = 1 then ${nextOrder} else 0 end`,
  settled: `case when input.is_change = 1 and not ${isOpenSql("input.state")} then ${nextOrder} end`,
};
const laterOrder = {
  proposed: `case when stored.proposed > 0 then stored.proposed else ${firstOrder.proposed} end`,
  settled: `coalesce(case when stored.state = input.state then stored.settled end, ${firstOrder.settled})`,
};

/** In the order of their running. */
const statements: Record<Operation, string> = {
  insertCall: conditional("insertCall", ["id"], insert("countersign_calls", "insertCall", firstOrder)),
  updateCall: conditional("updateCall", ["id"], update("countersign_calls", "updateCall", ["id"], laterOrder)),
  insertClaim: conditional("insertClaim", ["name"], insert("countersign_claims", "insertClaim")),
  updateClaim: conditional(
    "updateClaim",
    ["name"],
    `update countersign_claims as stored set call_id = input.call_id from input
     where stored.name = input.name and stored.call_id = input.previous`,
  ),
  insertEvent: conditional("insertEvent", ["chain", "position"], insert("countersign_audit_events", "insertEvent")),
  insertRecord: conditional("insertRecord", recordKey, insert("countersign_records", "insertRecord")),
  updateRecord: conditional("updateRecord", recordKey, update("countersign_records", "updateRecord", recordKey)),
  deleteRecord: conditional(
    "deleteRecord",
    recordKey,
    `delete from countersign_records as stored using input where ${matching(columns.deleteRecord)}`,
  ),
  insertEntry: `with ${input("insertEntry")}, landed as (${insert("countersign_entries", "insertEntry")} returning stream, key)
    select notes || array(
      select distinct on (stream, coalesce(key, place::text)) note from input
      where note is not null and (key is null or (stream, key) in (select stream, key from landed))
      order by stream, coalesce(key, place::text), place)
    into notes`,
  wakeCall: wake("countersign_calls", "wakeCall", ["id"]),
  wakeRecord: wake("countersign_records", "wakeRecord", recordKey),
};

const steps = Object.entries(statements).map(([operation, sql]) => `if batch ? '${operation}' then ${sql}; end if;`);

/**
 * Writes a batch of commits in one statement, so that no lock is held while a node thinks or stalls, and returns
 * those whose conditions failed. No two commits in a batch may touch the same row.
 *
 * Taking the locks first, in one order, keeps nodes from deadlocking. A stream's lock lasts until the transaction
 * ends, which is what makes its sequence numbers grow in commit order.
 */
export const commitFunction = `
create or replace function countersign_commit(batch jsonb) returns integer[] language plpgsql
set plan_cache_mode = force_generic_plan set enable_hashjoin = off set enable_mergejoin = off as $$
declare
  failed integer[] := '{}';
  lost integer[];
  notes text[];
begin
  if batch->>'format' is distinct from '${batchFormat}' then raise '${upgradedMessage}'; end if;
  if jsonb_array_length(batch->'locks') > ${mostLocks} then
    perform pg_advisory_xact_lock(hashtextextended('countersign_commit', 0));
  else
    perform pg_advisory_xact_lock_shared(hashtextextended('countersign_commit', 0));
    perform pg_advisory_xact_lock(hashtextextended(name, 0)) from jsonb_array_elements_text(batch->'locks') as name;
  end if;
  loop
    begin
      lost := '{}';
      notes := '{}';
      ${steps.join("\n")}
      if cardinality(lost) > 0 then raise sqlstate '${conflict}'; end if;
      if cardinality(notes) > 0 then
        insert into countersign_unsealed (notes) values ('[' || array_to_string(notes, ',') || ']');
      end if;
      return failed;
    exception when sqlstate '${conflict}' then
      failed := failed || lost;
    end;
  end loop;
end $$`;
