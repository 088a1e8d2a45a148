/** The words that differ between the databases' table definitions. */
export interface ColumnTypes {
  /** Text that sorts by its bytes. */
  key: string;
  /** A stream's name, or a number that stands for it. */
  stream: string;
  /** Epoch milliseconds, which may have a fraction. */
  time: string;
  /** A primary key that the database counts up and never reuses. */
  serial: string;
  /** Ends the definition of a table whose rows are small enough to live in their primary key. */
  narrow: string;
}

/**
 * Format 1. Large columns come last, so that a filter never reads past them. Only a few indexes hold every call;
 * the rest are partial, and a call that simply succeeds leaves them as it settles.
 */
export function firstSchema({ key, stream, time, serial, narrow }: ColumnTypes): string {
  return `
create table countersign_calls (
  id ${key} not null primary key,
  version integer not null,
  due_at ${time},
  state ${key} not null,
  created_at ${time} not null,
  settled_at ${time},
  tenant ${key} not null,
  owner ${key} not null,
  stream ${stream} not null,
  turn_key ${key} not null,
  response ${key} not null,
  position integer not null,
  tool ${key} not null,
  code ${key},
  is_change integer not null,
  open_on ${key},
  in_doubt integer not null,
  attention ${key},
  unreported integer not null,
  body text not null
);
create unique index countersign_calls_response on countersign_calls (stream, turn_key, response, position);
create index countersign_calls_created on countersign_calls (created_at);
create index countersign_calls_owner on countersign_calls (owner, id, tool);
create index countersign_calls_tenant on countersign_calls (tenant, id);
create index countersign_calls_tool on countersign_calls (tool, id, tenant);
create index countersign_calls_state on countersign_calls (state, id, tenant, owner, tool) where state <> 'succeeded';
create index countersign_calls_code on countersign_calls (code, id, tenant, owner, tool) where code is not null;
create index countersign_calls_due on countersign_calls (due_at, id) where due_at is not null;
create index countersign_calls_open_on on countersign_calls (open_on, id) where open_on is not null;
create index countersign_calls_in_doubt on countersign_calls (owner, tool, id) where in_doubt = 1;
create index countersign_calls_attention on countersign_calls (id, tenant) where attention is not null;
create index countersign_calls_unreported on countersign_calls (stream, id) where unreported = 1;

create table countersign_claims (
  name ${key} not null primary key,
  call_id ${key} not null
) ${narrow};

create table countersign_records (
  kind ${key} not null,
  id ${key} not null,
  version integer not null,
  owner ${key},
  tenant ${key},
  state ${key},
  due_at ${time},
  closed_at ${time},
  body text not null,
  primary key (kind, id)
);
create index countersign_records_due on countersign_records (kind, due_at, id) where due_at is not null;
create index countersign_records_owner on countersign_records (owner, kind, id) where owner is not null;
create index countersign_records_tenant on countersign_records (kind, tenant, id) where tenant is not null;
create index countersign_records_state on countersign_records (kind, state, id, tenant, owner) where state is not null;
create index countersign_records_closed on countersign_records (closed_at) where closed_at is not null;

create table countersign_entries (
  sequence ${serial},
  stream ${stream} not null,
  kind ${key} not null,
  key ${key},
  owner ${key} not null,
  at ${time} not null,
  body text not null
);
create index countersign_entries_stream on countersign_entries (stream, sequence);
create unique index countersign_entries_key on countersign_entries (stream, key) where key is not null;

create table countersign_audit_events (
  chain ${key} not null,
  position integer not null,
  type text not null,
  at ${time} not null,
  owner ${key} not null,
  digest text not null,
  previous text not null,
  hash text not null,
  salt text,
  payload text,
  primary key (chain, position)
);

create table countersign_unsealed (
  id ${serial},
  notes text not null
);

create table countersign_checkpoints (
  number bigint not null primary key,
  at ${time} not null,
  events bigint not null,
  previous text not null,
  vouches integer not null,
  signature text not null,
  hash text not null,
  statement text not null
);
`;
}
