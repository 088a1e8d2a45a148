import type { QueuedCommit, Value } from "../sql/driver.ts";
import { columns, isOpenSql, type Operation, type PreparedWrite } from "../sql/rows.ts";
import type { Connection } from "./connection.ts";

const entriesPerStatement = 16;

function insert(table: string, names: readonly string[], rows = 1): string {
  const row = `(${names.map(() => "?").join(", ")})`;
  return `insert into ${table} (${names.join(", ")}) values ${Array(rows).fill(row).join(", ")} on conflict do nothing`;
}

/** Parameters are numbered by their place in `names`. The columns in `same` must already have the given values. */
function update(
  table: string,
  names: readonly string[],
  key: readonly string[],
  same: readonly string[] = [],
  more: readonly string[] = [],
): string {
  const term = (name: string, operator = "="): string => `${name} ${operator} ?${names.indexOf(name) + 1}`;
  const changed = names.filter((name) => !key.includes(name) && !same.includes(name));
  const conditions = [
    ...key.map((name) => term(name)),
    ...same.map((name) => term(name, "is")),
    term("version", "+ 1 ="),
  ];
  return `update ${table} set ${[...changed.map((name) => term(name)), ...more].join(", ")} where ${conditions.join(" and ")}`;
}

/** A call's statements take one more parameter than it has columns: an unused number, or 0 for a call that is no change. */
function orderTerms(operation: "insertCall" | "updateCall"): { proposed: string; settled: string; state: string } {
  const names: readonly string[] = columns[operation];
  const proposed = `?${names.length + 1}`;
  const state = `?${names.indexOf("state") + 1}`;
  return { proposed, state, settled: `iif(${proposed} = 0 or ${isOpenSql(state)}, null, ${proposed} + 1)` };
}

const inserted = orderTerms("insertCall");
const updated = orderTerms("updateCall");
const setSettled = `settled = iif(state = ${updated.state} and settled is not null, settled, ${updated.settled})`;

const statements: Record<Operation, string> = {
  insertCall: `insert into countersign_calls (${columns.insertCall.join(", ")}, proposed, settled)
    values (${columns.insertCall.map(() => "?").join(", ")}, ${inserted.proposed}, ${inserted.settled}) on conflict do nothing`,
  updateCall: update(
    "countersign_calls",
    columns.updateCall,
    ["id"],
    [],
    [setSettled, `proposed = iif(proposed = 0, ${updated.proposed}, proposed)`],
  ),
  insertClaim: insert("countersign_claims", columns.insertClaim),
  updateClaim: "update countersign_claims set call_id = ? where name = ? and call_id = ?",
  insertEvent: insert("countersign_audit_events", columns.insertEvent),
  insertRecord: insert("countersign_records", columns.insertRecord),
  updateRecord: update("countersign_records", columns.updateRecord, ["kind", "id"]),
  deleteRecord: "delete from countersign_records where kind = ? and id = ? and version = ?",
  insertEntry: insert("countersign_entries", columns.insertEntry),
  wakeCall: "update countersign_calls set due_at = ?, version = version + 1 where id = ?",
  wakeRecord: "update countersign_records set due_at = ?, version = version + 1 where kind = ? and id = ?",
};
/** SQLite rewrites the index of every column that is set, changed or not, so those that seldom change are tried as they are. */
const inPlace: Partial<Record<Operation, string>> = {
  updateCall: update(
    "countersign_calls",
    columns.updateCall,
    ["id"],
    ["is_change", "resource", "awaited"],
    [setSettled],
  ),
  updateRecord: update("countersign_records", columns.updateRecord, ["kind", "id"], ["owner", "tenant"]),
};
/** A trigger does this for an update. On inserts, one would cost every call a statement journal. */
const insertAwaited = "insert into countersign_awaited select value, ? from json_each(?)";
const callColumn = {
  id: columns.insertCall.indexOf("id"),
  isChange: columns.insertCall.indexOf("is_change"),
  awaited: columns.insertCall.indexOf("awaited"),
};
/** "or ignore" cannot fail halfway, which spares the statement a journal of its own. */
const insertEntries = insert("countersign_entries", columns.insertEntry, entriesPerStatement).replace(
  "insert",
  "insert or ignore",
);
const streamColumn = {
  insertCall: columns.insertCall.indexOf("stream"),
  insertEntry: columns.insertEntry.indexOf("stream"),
};

/** Makes the row's values, with its stream's number in place of the name. */
type ValuesOf = (write: PreparedWrite) => Value[];

/** Numbers every stream that the batch writes to, before any savepoint could take a number back. */
function numberStreams(connection: Connection, batch: readonly QueuedCommit[]): ValuesOf {
  const numbers = new Map<Value | undefined, number>();
  for (const { writes } of batch) {
    for (const { operation, values } of writes) {
      if (operation !== "insertCall" && operation !== "insertEntry") continue;
      const name = values[streamColumn[operation]] as string;
      if (numbers.has(name)) continue;
      const [known] = connection.select<{ id: number }>("select id from countersign_streams where name = ?", [name]);
      numbers.set(name, known?.id ?? connection.insert("insert into countersign_streams (name) values (?)", [name]));
    }
  }
  return ({ operation, values }) => {
    if (operation !== "insertCall" && operation !== "insertEntry") return values;
    return values.with(streamColumn[operation], numbers.get(values[streamColumn[operation]]) ?? null);
  };
}

/** Reserves two order numbers for each write of a change, and adds the first to that write's values. */
function numberChanges(connection: Connection, batch: readonly QueuedCommit[], valuesOf: ValuesOf): ValuesOf {
  const isCall = ({ operation }: PreparedWrite): boolean => operation === "insertCall" || operation === "updateCall";
  const isChange = (write: PreparedWrite): boolean => isCall(write) && write.values[callColumn.isChange] === 1;
  const count = 2 * batch.reduce((sum, { writes }) => sum + writes.filter(isChange).length, 0);
  const reserve = "update countersign_order set last = last + ? returning last";
  let last = count && (connection.select<{ last: number }>(reserve, [count]) as [{ last: number }])[0].last - count;
  return (write) => {
    if (!isCall(write)) return valuesOf(write);
    if (!isChange(write)) return [...valuesOf(write), 0];
    last += 2;
    return [...valuesOf(write), last - 1];
  };
}

/** Applies all but the entries. Returns how many writes came before the first whose condition failed, or -1. */
function applyUntilConflict(connection: Connection, { writes }: QueuedCommit, valuesOf: ValuesOf): number {
  let applied = 0;
  for (const write of writes) {
    const { operation } = write;
    if (operation === "insertEntry") continue;
    const values = valuesOf(write);
    const cheaper = inPlace[operation];
    const changed = (cheaper && connection.change(cheaper, values)) || connection.change(statements[operation], values);
    if (changed === 0 && operation !== "wakeCall" && operation !== "wakeRecord") return applied;
    const awaited = operation === "insertCall" && values[callColumn.awaited];
    if (awaited) connection.change(insertAwaited, [values[callColumn.id] as string, awaited]);
    applied += 1;
  }
  return -1;
}

/** Entries have no condition, so those of all the commits that applied go in together, in their order. */
function appendEntries(
  connection: Connection,
  entries: readonly PreparedWrite[],
  valuesOf: ValuesOf,
  notes: string[],
): void {
  for (let start = 0; start < entries.length; start += entriesPerStatement) {
    const some = entries.slice(start, start + entriesPerStatement);
    if (some.length === entriesPerStatement && some.every(({ note }) => !note)) {
      const values: Value[] = [];
      for (const entry of some) values.push(...valuesOf(entry));
      connection.change(insertEntries, values);
      continue;
    }
    for (const entry of some) {
      if (connection.change(statements.insertEntry, valuesOf(entry)) > 0 && entry.note) notes.push(entry.note);
    }
  }
}

function tryBatch(connection: Connection, batch: readonly QueuedCommit[], savepoints: boolean): boolean[] | undefined {
  return connection.transaction(() => {
    const valuesOf = numberChanges(connection, batch, numberStreams(connection, batch));
    const applied: boolean[] = [];
    const entries: PreparedWrite[] = [];
    const notes: string[] = [];
    for (const commit of batch) {
      if (savepoints) connection.script("savepoint one");
      const conflict = applyUntilConflict(connection, commit, valuesOf);
      if (savepoints) connection.script(conflict > 0 ? "rollback to one; release one" : "release one");
      else if (conflict > 0) return undefined;
      applied.push(conflict < 0);
      for (const write of conflict < 0 ? commit.writes : []) {
        if (write.operation === "insertEntry") entries.push(write);
        else if (write.note) notes.push(write.note);
      }
    }
    appendEntries(connection, entries, valuesOf, notes);
    if (notes.length > 0)
      connection.change("insert into countersign_unsealed (notes, format) values (?, 2)", [`[${notes}]`]);
    return applied;
  });
}

/**
 * Writes a batch in one transaction, and says which of its commits applied.
 * Savepoints copy every page that they touch, so they are used only once a commit has failed halfway.
 */
export function writeBatch(connection: Connection, batch: readonly QueuedCommit[]): boolean[] {
  return tryBatch(connection, batch, false) ?? tryBatch(connection, batch, true) ?? [];
}
