import type { Value } from "../sql/driver.ts";
import { columns, isOpenSql, type Operation, type PreparedWrite } from "../sql/rows.ts";
import { plannedOnce } from "./connection.ts";
import type { Statement, Step, Unit } from "./writer-script.ts";

export const streamNumber = "(select id from countersign_streams where name = ?)";

/** `computed` gives further columns, and the SQL for their values. */
function insert(table: string, names: readonly string[], computed: Record<string, string> = {}): string {
  const values = [...names.map((name) => (name === "stream" ? streamNumber : "?")), ...Object.values(computed)];
  return `insert into ${table} (${[...names, ...Object.keys(computed)].join(", ")}) values (${values.join(", ")})
    on conflict do nothing`;
}

/**
 * Parameters are numbered by their place in `names`. The columns in `same` must already have the given values.
 * SQLite rewrites the index of every column that is set, changed or not, so those that seldom change are tried that way.
 */
function update(
  table: string,
  names: readonly string[],
  key: readonly string[],
  { same = [], computed = [] }: { same?: readonly string[]; computed?: readonly string[] } = {},
): string {
  const term = (name: string, operator = "="): string => `${name} ${operator} ?${names.indexOf(name) + 1}`;
  const changed = names.filter((name) => !key.includes(name) && !same.includes(name)).map((name) => term(name));
  const conditions = [
    ...key.map((name) => term(name)),
    ...same.map((name) => term(name, "is")),
    term("version", "+ 1 ="),
  ];
  return `update ${table} set ${[...changed, ...computed].join(", ")} where ${conditions.join(" and ")}`;
}

/**
 * A batch first moves the counter on by two for each write of a change. A call's statement has one more parameter than
 * columns: how far below the counter its own two numbers start, or null for a call that is no change.
 */
function orderFor(names: readonly string[]): { proposed: string; settled: string } {
  const first = `(select last from countersign_order) - ?${names.length + 1}`;
  const state = `?${names.indexOf("state") + 1}`;
  return { proposed: `coalesce(${first}, 0)`, settled: `iif(${isOpenSql(state)}, null, ${first} + 1)` };
}

const laterOrder = orderFor(columns.updateCall);
const setProposed = `proposed = iif(proposed = 0, ${laterOrder.proposed}, proposed)`;
const setSettled = `settled = coalesce(iif(state = ?${columns.updateCall.indexOf("state") + 1}, settled, null), ${laterOrder.settled})`;

const always = (sql: string): Statement => ({ sql: plannedOnce(sql) });
const required = (sql: string, otherwise?: string): Statement => ({
  sql: plannedOnce(sql),
  otherwise: otherwise && plannedOnce(otherwise),
  expect: "some",
});

const statements: Record<Operation, Statement> = {
  insertCall: required(insert("countersign_calls", columns.insertCall, orderFor(columns.insertCall))),
  updateCall: required(
    update("countersign_calls", columns.updateCall, ["id"], {
      same: ["is_change", "resource", "awaited"],
      computed: [setSettled],
    }),
    update("countersign_calls", columns.updateCall, ["id"], { computed: [setProposed, setSettled] }),
  ),
  insertClaim: required(insert("countersign_claims", columns.insertClaim)),
  updateClaim: required("update countersign_claims set call_id = ? where name = ? and call_id = ?"),
  insertEvent: required(insert("countersign_audit_events", columns.insertEvent)),
  insertRecord: required(insert("countersign_records", columns.insertRecord)),
  updateRecord: required(
    update("countersign_records", columns.updateRecord, ["kind", "id"], { same: ["owner", "tenant"] }),
    update("countersign_records", columns.updateRecord, ["kind", "id"]),
  ),
  deleteRecord: required("delete from countersign_records where kind = ? and id = ? and version = ?"),
  insertEntry: always(insert("countersign_entries", columns.insertEntry)),
  wakeCall: always("update countersign_calls set due_at = ?, version = version + 1 where id = ?"),
  wakeRecord: always("update countersign_records set due_at = ?, version = version + 1 where kind = ? and id = ?"),
};
const numberStream = always("insert into countersign_streams (name) values (?) on conflict do nothing");
const reserveOrder = always("update countersign_order set last = last + ?");
/** A trigger does this for an update. On inserts, one would cost every call a statement journal. */
const insertAwaited = always("insert into countersign_awaited select value, ? from json_each(?)");

const callColumn = {
  id: columns.insertCall.indexOf("id"),
  stream: columns.insertCall.indexOf("stream"),
  isChange: columns.insertCall.indexOf("is_change"),
  awaited: columns.insertCall.indexOf("awaited"),
};
const entryStream = columns.insertEntry.indexOf("stream");

function isCall({ operation }: PreparedWrite): boolean {
  return operation === "insertCall" || operation === "updateCall";
}

function isChange(write: PreparedWrite): boolean {
  return isCall(write) && write.values[callColumn.isChange] === 1;
}

/** A unit for each commit, after one that numbers their streams and changes, so that no conflict takes a number back. */
export function unitsFor(commits: readonly PreparedWrite[][]): Unit[] {
  const streams = new Set<Value | undefined>();
  const reserved = 2 * commits.reduce((count, writes) => count + writes.filter(isChange).length, 0);
  let unused = reserved;

  function stepsFor(writes: readonly PreparedWrite[]): Unit {
    const steps: Step[] = [];
    // Entries have no condition. Placed last, they are not written for a commit that conflicts.
    const entries: Step[] = [];
    for (const write of writes) {
      const { operation, values, note } = write;
      if (operation === "insertEntry") {
        streams.add(values[entryStream]);
        entries.push([statements.insertEntry, values, note]);
        continue;
      }
      if (isChange(write)) unused -= 2;
      steps.push([
        statements[operation],
        isCall(write) ? [...values, isChange(write) ? unused + 1 : null] : values,
        note,
      ]);
      if (operation !== "insertCall") continue;
      streams.add(values[callColumn.stream]);
      const awaited = values[callColumn.awaited];
      if (awaited) steps.push([insertAwaited, [values[callColumn.id] as string, awaited]]);
    }
    return steps.concat(entries);
  }

  const units = commits.map(stepsFor);
  const numbering = [...streams].map((name): Step => [numberStream, [name as string]]);
  if (reserved > 0) numbering.push([reserveOrder, [reserved]]);
  return [numbering, ...units];
}
