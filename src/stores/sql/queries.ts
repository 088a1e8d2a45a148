import type { CallState } from "../../core/model/states.ts";
import type { CallQuery, ChangeScope, DueQuery, EntryQuery, RecordQuery } from "../../core/model/store.ts";
import type { Dialect, Parameter, Query } from "./driver.ts";
import { callColumns, indexed, latestOrder } from "./rows.ts";

/** How far the time in a call's id, or its first commit, may be from its `createdAt`. */
export const createdDriftMs = 120_000;
/** SQLite joins at most 500 queries into one. */
const mostMerged = 400;

/** Looks each call up by its id. Given a bare column, a planner may walk the whole table alongside instead. */
const joinedById = "id = call_id || ''";

class Conditions {
  readonly parameters: Parameter[] = [];
  #sql = "";

  add(sql: string, ...parameters: Parameter[]): void {
    this.#sql += this.#sql ? ` and ${sql}` : ` where ${sql}`;
    this.parameters.push(...parameters);
  }

  equal(column: string, text: string | undefined): void {
    if (text !== undefined) this.add(`${column} = ?`, indexed(text));
  }

  past({ cursor, order }: Pick<CallQuery, "cursor" | "order">, column = "id"): void {
    if (cursor !== undefined) this.add(`${column} ${order === "newest" ? "<" : ">"} ?`, indexed(cursor));
  }

  toString(): string {
    return this.#sql;
  }
}

/** The narrowest index for a query, and whether it yields calls in id order. The planner is not left to guess. */
function callIndex(query: CallQuery, state: CallState | undefined): [name: string | undefined, ordered: boolean] {
  if (query.openOn !== undefined) return ["open_on", false];
  if (query.inDoubt) return ["in_doubt", false];
  if (query.unreported) return ["unreported", false];
  if (query.stream !== undefined) return ["response", false];
  if (query.dueBy !== undefined) return ["due", false];
  if (query.needsAttention) return ["attention", true];
  if (query.code !== undefined) return ["code", true];
  if (state !== undefined && state !== "succeeded") return ["state", true];
  if (query.owner !== undefined) return ["owner", true];
  if (query.tool !== undefined) return ["tool", true];
  if (query.tenant !== undefined) return ["tenant", true];
  return [undefined, true];
}

/** Ids sort by time, so a call just outside the period bounds the part of any index that must be read. */
function limitToPeriod(where: Conditions, { createdFrom, createdBefore }: CallQuery): void {
  if (createdFrom !== undefined) {
    where.add("created_at + 0 >= ?", createdFrom);
    where.add(
      "id > coalesce((select id from countersign_calls where created_at < ? order by created_at desc limit 1), '')",
      createdFrom - createdDriftMs,
    );
  }
  if (createdBefore !== undefined) {
    where.add("created_at + 0 < ?", createdBefore);
    where.add(
      "id < coalesce((select id from countersign_calls where created_at >= ? order by created_at limit 1), '~')",
      createdBefore + createdDriftMs,
    );
  }
}

/** Every condition but `awaiting` and the cursor. */
function callConditions(dialect: Dialect, query: CallQuery, states: readonly CallState[] | undefined): Conditions {
  const state = states?.length === 1 ? states[0] : undefined;
  const where = new Conditions();
  where.equal("tenant", query.tenant);
  where.equal("owner", query.owner);
  if (query.stream !== undefined) where.add(`stream = ${dialect.streams.key}`, indexed(query.stream));
  where.equal("turn_key", query.turnKey);
  where.equal("response", query.response);
  where.equal("tool", query.tool);
  where.equal("code", query.code);
  where.equal("open_on", query.openOn);
  if (state) where.equal("state", state);
  else if (states) where.add(`state ${dialect.inList}`, states.map(indexed));
  if (query.changesOnly) where.add("is_change = 1");
  if (query.inDoubt) where.add("in_doubt = 1");
  if (query.needsAttention) where.add("attention is not null");
  if (query.unreported) where.add("unreported = 1");
  if (query.dueBy !== undefined) where.add("due_at <= ?", query.dueBy);
  limitToPeriod(where, query);
  return where;
}

function direction({ order }: CallQuery): string {
  return order === "newest" ? " desc" : "";
}

function selectCallsIn(dialect: Dialect, query: CallQuery, states: readonly CallState[] | undefined): Query {
  const [index, ordered] = callIndex(query, states?.length === 1 ? states[0] : undefined);
  const where = callConditions(dialect, query, states);
  if (index === "state") where.add("state <> 'succeeded'");
  where.past(query);

  const table = `countersign_calls${index ? dialect.using(`countersign_calls_${index}`) : ""}`;
  const order = `${ordered ? "id" : dialect.unindexedId}${direction(query)}`;
  return {
    sql: `select ${callColumns} from ${table}${where} order by ${order} limit ?`,
    parameters: [...where.parameters, query.limit],
    narrow: !ordered,
  };
}

/** One page of calls, from a page of each part. */
function merged(parts: readonly Query[], query: CallQuery): Query {
  const union = parts.map(({ sql }) => `select * from (${sql}) as part`).join(" union ");
  return {
    sql: `select * from (${union}) as parts order by id${direction(query)} limit ?`,
    parameters: [...parts.flatMap(({ parameters }) => parameters), query.limit],
  };
}

/** The index is in id order only within one key, so each key gives a page of its own. */
function selectAwaited(dialect: Dialect, query: CallQuery, keys: readonly string[]): Query {
  const page = (test: string, key: Parameter): Query => {
    const where = callConditions(dialect, query, query.states);
    where.add(`key ${test}`, key);
    where.add(joinedById);
    where.past(query, "call_id");
    return {
      sql: `select ${Array.isArray(key) ? "distinct " : ""}call_id, ${callColumns} from countersign_awaited cross join countersign_calls${where}
        order by call_id${direction(query)} limit ?`,
      parameters: [...where.parameters, query.limit],
    };
  };
  if (keys.length === 0 || keys.length > mostMerged) return page(dialect.inList, keys.map(indexed));
  return merged(
    keys.map((key) => page("= ?", indexed(key))),
    query,
  );
}

function selectDueCalls(dialect: Dialect, query: CallQuery): Query {
  const where = callConditions(dialect, query, query.states);
  return {
    sql: `select ${callColumns} from countersign_calls${dialect.using("countersign_calls_due")}${where} order by due_at, id limit ?`,
    parameters: [...where.parameters, query.limit],
  };
}

/** `expression` is in the dialect's search syntax. Each of `patterns` must also fit the call's words, as `like` reads it. */
export function selectLabelled(
  dialect: Dialect,
  query: CallQuery,
  expression: string,
  below: number,
  patterns: readonly string[],
): Query {
  const where = callConditions(dialect, query, query.states);
  where.add(`labels.number = found.number + 0 and ${joinedById}`);
  for (const pattern of patterns) where.add("labels.words like ?", pattern);
  return {
    sql: `select ${callColumns} from (${dialect.labels.matching}) as found
      cross join countersign_labels as labels cross join countersign_calls${where} order by found.number desc limit ?`,
    parameters: [expression, below, ...where.parameters, query.limit],
  };
}

export function selectChanges(dialect: Dialect, scope: ChangeScope, after: number, limit: number): Query {
  const where = new Conditions();
  const [index, value] = "resource" in scope ? ["resource", scope.resource] : ["owner", scope.owner];
  where.equal(index, value);
  where.add("is_change = 1");
  if (scope.states) where.add(`state ${dialect.inList}`, scope.states);
  where.add(`${latestOrder} > cast(? as bigint)`, after);
  const table = `countersign_calls${dialect.using(`countersign_changes_${index}`)}`;
  return {
    sql: `select ${callColumns} from ${table}${where} order by ${latestOrder}${scope.newestFirst ? " desc" : ""} limit ?`,
    parameters: [...where.parameters, limit],
    narrow: true,
  };
}

export function selectCalls(dialect: Dialect, query: CallQuery): Query {
  if (query.order === "due") return selectDueCalls(dialect, query);
  if (query.awaiting) return selectAwaited(dialect, query, query.awaiting);
  const states = query.states && [...new Set(query.states)];
  if (!states || states.length < 2 || callIndex(query, "held")[0] !== "state") {
    return selectCallsIn(dialect, query, states);
  }
  // The state index is in id order only within one state, so take a page from each and merge them.
  return merged(
    states.map((state) => selectCallsIn(dialect, query, [state])),
    query,
  );
}

function recordIndex(query: RecordQuery): string | undefined {
  if (query.dueBy !== undefined) return "due";
  if (query.state !== undefined) return "state";
  if (query.owner !== undefined) return "owner";
  return query.tenant === undefined ? undefined : "tenant";
}

export function selectRecords(dialect: Dialect, query: RecordQuery): Query {
  const where = new Conditions();
  where.equal("kind", query.kind);
  where.equal("owner", query.owner);
  where.equal("tenant", query.tenant);
  where.equal("state", query.state);
  if (query.open) where.add("closed_at is null");
  let order = query.order === "newest" ? "id desc" : "id";
  if (query.dueBy === undefined) {
    where.past(query);
  } else {
    where.add("due_at <= ?", query.dueBy);
    order = "due_at, id";
  }
  const index = recordIndex(query);
  const table = `countersign_records${index ? dialect.using(`countersign_records_${index}`) : ""}`;
  return {
    sql: `select version, due_at, body from ${table}${where} order by ${order} limit ?`,
    parameters: [...where.parameters, query.limit],
  };
}

export function selectDue(dialect: Dialect, { kind, dueBy, after, limit }: DueQuery): Query {
  const where = new Conditions();
  where.equal("kind", kind);
  where.add("due_at <= ?", dueBy);
  if (after) where.add("(due_at, id) > (?, ?)", after.dueAt, indexed(after.id));
  const [table, tool] = kind === undefined ? ["countersign_calls", "tool"] : ["countersign_records", "null as tool"];
  return {
    sql: `select id, due_at, tenant, owner, ${tool}, state from ${table}${dialect.using(`${table}_due`)}${where}
      order by due_at, id limit ?`,
    parameters: [...where.parameters, limit],
  };
}

export function selectEntries(dialect: Dialect, query: EntryQuery): Query {
  const where = new Conditions();
  where.add(`stream = ${dialect.streams.key}`, indexed(query.stream));
  where.add("sequence > cast(? as bigint)", query.afterSequence ?? 0);
  if (query.kinds) where.add(`kind ${dialect.inList}`, query.kinds);
  if (query.keys) where.add(`key is not null and key ${dialect.inList}`, query.keys.map(indexed));
  const table = `countersign_entries${dialect.using(`countersign_entries_${query.keys ? "key" : "stream"}`)}`;
  return {
    sql: `select sequence, kind, key, owner, at, body from ${table}${where} order by stream, sequence limit ?`,
    parameters: [...where.parameters, query.limit],
    narrow: true,
  };
}

export const eventColumns = 'chain, position as "index", type, at, owner, payload, salt, digest, previous, hash';
