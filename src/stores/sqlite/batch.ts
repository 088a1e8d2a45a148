import type { QueuedCommit, Value } from "../sql/driver.ts";
import { columns, type Operation, type PreparedWrite } from "../sql/rows.ts";
import type { Connection } from "./connection.ts";

const entriesPerStatement = 16;

function insert(table: string, names: readonly string[], rows = 1): string {
  const row = `(${names.map(() => "?").join(", ")})`;
  return `insert into ${table} (${names.join(", ")}) values ${Array(rows).fill(row).join(", ")} on conflict do nothing`;
}

/** Parameters are numbered by their place in `names`. The columns in `same` must already have the given values. */
function update(table: string, names: readonly string[], key: readonly string[], same: readonly string[] = []): string {
  const term = (name: string, operator = "="): string => `${name} ${operator} ?${names.indexOf(name) + 1}`;
  const changed = names.filter((name) => !key.includes(name) && !same.includes(name));
  const conditions = [
    ...key.map((name) => term(name)),
    ...same.map((name) => term(name, "is")),
    term("version", "+ 1 ="),
  ];
  return `update ${table} set ${changed.map((name) => term(name)).join(", ")} where ${conditions.join(" and ")}`;
}

const statements: Record<Operation, string> = {
  insertCall: insert("countersign_calls", columns.insertCall),
  updateCall: update("countersign_calls", columns.updateCall, ["id"]),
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
/** SQLite rewrites the index of every column that is set, changed or not, and these two seldom change. */
const updateRecordInPlace = update("countersign_records", columns.updateRecord, ["kind", "id"], ["owner", "tenant"]);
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

/** Applies all but the entries. Returns how many writes came before the first whose condition failed, or -1. */
function applyUntilConflict(connection: Connection, { writes }: QueuedCommit, valuesOf: ValuesOf): number {
  let applied = 0;
  for (const write of writes) {
    const { operation } = write;
    if (operation === "insertEntry") continue;
    const values = valuesOf(write);
    const changed =
      (operation === "updateRecord" && connection.change(updateRecordInPlace, values)) ||
      connection.change(statements[operation], values);
    if (changed === 0 && operation !== "wakeCall" && operation !== "wakeRecord") return applied;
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
    const valuesOf = numberStreams(connection, batch);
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
    if (notes.length > 0) connection.change("insert into countersign_unsealed (notes) values (?)", [`[${notes}]`]);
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
