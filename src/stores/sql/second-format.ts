import { awaitedPerson, awaitedRole } from "../../core/model/awaited.ts";
import type { Query } from "./driver.ts";
import { awaitedColumn, isOpenSql, latestOrder } from "./rows.ts";
import type { ColumnTypes } from "./schema.ts";

/** What a process of the format 1 release is told if it still writes after the migration. */
export const upgradedMessage = "it was upgraded to format 2 while this process ran. Stop this process and upgrade it";

/**
 * Format 2, as far as both databases share it. `resourceInBody` reads that field from a call's JSON.
 *
 * Stored changes are numbered by their times. Ids go on rising when a clock steps back, so a change counts as proposed
 * no earlier than any with a lower id. Every call gets stale labels, which are then filled like any others.
 */
export function secondSchema({ key, serial, narrow }: ColumnTypes, resourceInBody: string): string {
  return `
alter table countersign_calls add column proposed bigint not null default 0;
alter table countersign_calls add column settled bigint;
alter table countersign_calls add column resource ${key};
alter table countersign_calls add column awaited text;

with changes as (
  select id, state, settled_at, max(created_at) over (order by id) as proposed_at from countersign_calls where is_change = 1
), moments as (
  select id, 0 as step, proposed_at as at from changes
  union all
  select id, 1, case when settled_at > proposed_at then settled_at else proposed_at end from changes
  where not ${isOpenSql("state")}
), numbered as (
  select id, step, row_number() over (order by at, id, step) as number from moments
)
update countersign_calls set proposed = orders.proposed, settled = orders.settled, resource = ${resourceInBody}
from (
  select id, min(number) as proposed, max(case when step = 1 then number end) as settled from numbered group by id
) as orders where orders.id = countersign_calls.id;

create index countersign_changes_owner on countersign_calls (owner, ${latestOrder}) where is_change = 1;
create index countersign_changes_resource on countersign_calls (resource, ${latestOrder})
  where is_change = 1 and resource is not null;

drop index countersign_calls_unreported;
create index countersign_calls_unreported on countersign_calls (stream, state, id) where unreported = 1;

create table countersign_awaited (
  key ${key} not null,
  call_id ${key} not null,
  primary key (key, call_id)
) ${narrow};

create table countersign_labels (
  number ${serial},
  call_id ${key} not null unique,
  marks integer not null default 1,
  is_stale integer not null default 1,
  words text
);
insert into countersign_labels (call_id) select id from countersign_calls order by id;
create index countersign_labels_stale on countersign_labels (number) where is_stale = 1;
`;
}

/** Selects the highest number that `secondSchema` gave. */
export const lastOrder = `select coalesce(max(${latestOrder}), 0) from countersign_calls`;

/** Selects the rows for `listAsAwaited`. */
export const heldCalls = "select id, body from countersign_calls where state = 'held' and state <> 'succeeded'";

/** What format 1 stored of a held call. */
interface HeldCall {
  tenant: string;
  principal: string;
  approval?: { requirements: { role?: string }[] };
}

/** Lists a call that was held under format 1 for everyone whom its requirements name, whether or not they have signed. */
export function listAsAwaited({ id, body }: { id: string; body: string }): Query {
  const call = JSON.parse(body) as HeldCall;
  const awaited = call.approval?.requirements.map(({ role }) =>
    role === undefined ? awaitedPerson(call.tenant, call.principal) : awaitedRole(call.tenant, role),
  );
  return {
    sql: "update countersign_calls set awaited = ?, body = ? where id = ?",
    parameters: [awaitedColumn({ state: "held", awaited }), JSON.stringify({ ...call, awaited }), id],
  };
}
