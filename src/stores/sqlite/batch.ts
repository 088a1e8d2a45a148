import type { QueuedCommit } from "../sql/driver.ts";
import { columns, type Operation } from "../sql/rows.ts";
import type { Connection } from "./connection.ts";

function insert(table: string, names: readonly string[]): string {
  return `insert into ${table} (${names.join(", ")}) values (${names.map(() => "?").join(", ")}) on conflict do nothing`;
}

/** The first value is the new version, and the last ones are the key. */
function update(table: string, names: readonly string[], keyLength: number): string {
  const terms = names.map((name) => `${name} = ?`);
  const key = terms.splice(-keyLength);
  return `update ${table} set ${terms.join(", ")} where ${key.join(" and ")} and version + 1 = ?`;
}

const statements: Record<Operation, string> = {
  insertCall: insert("countersign_calls", columns.insertCall),
  updateCall: update("countersign_calls", columns.updateCall, 1),
  insertClaim: insert("countersign_claims", columns.insertClaim),
  updateClaim: "update countersign_claims set call_id = ? where name = ? and call_id = ?",
  insertEvent: insert("countersign_audit_events", columns.insertEvent),
  insertRecord: insert("countersign_records", columns.insertRecord),
  updateRecord: update("countersign_records", columns.updateRecord, 2),
  deleteRecord: "delete from countersign_records where kind = ? and id = ? and version = ?",
  insertEntry: insert("countersign_entries", columns.insertEntry),
  wakeCall: "update countersign_calls set due_at = ?, version = version + 1 where id = ?",
  wakeRecord: "update countersign_records set due_at = ?, version = version + 1 where kind = ? and id = ?",
};

const unconditional = new Set<Operation>(["insertEntry", "wakeCall", "wakeRecord"]);

/** Returns the place of the first write whose condition failed, or -1. */
function applyUntilConflict(connection: Connection, { writes }: QueuedCommit, notes: string[]): number {
  return writes.findIndex(({ operation, values, note }) => {
    const versioned = operation === "updateCall" || operation === "updateRecord";
    const changed = connection.change(statements[operation], versioned ? [...values, values[0] ?? null] : values);
    if (note && changed > 0) notes.push(note);
    return changed === 0 && !unconditional.has(operation);
  });
}

function tryBatch(connection: Connection, batch: readonly QueuedCommit[], savepoints: boolean): boolean[] | undefined {
  return connection.transaction(() => {
    const applied: boolean[] = [];
    const notes: string[] = [];
    for (const commit of batch) {
      const earlierNotes = notes.length;
      if (savepoints) connection.script("savepoint one");
      const conflict = applyUntilConflict(connection, commit, notes);
      if (savepoints) connection.script(conflict > 0 ? "rollback to one; release one" : "release one");
      else if (conflict > 0) return undefined;
      if (conflict >= 0) notes.length = earlierNotes;
      applied.push(conflict < 0);
    }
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
