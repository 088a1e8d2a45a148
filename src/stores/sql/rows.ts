import type { Unsealed } from "../../core/model/archive.ts";
import type { Call } from "../../core/model/call.ts";
import { isInDoubt } from "../../core/model/call.ts";
import type { Link } from "../../core/model/checkpoint.ts";
import { nameOf } from "../../core/model/digest.ts";
import { isOpen, openStates } from "../../core/model/states.ts";
import type { StoredCall, StoredRecord, Write } from "../../core/model/store.ts";
import { type Tally, tallyOf } from "../../core/model/tally.ts";
import type { Value } from "./driver.ts";

/** A call's columns that a later version may change. */
export const callStateColumns = [
  "version",
  "due_at",
  "state",
  "settled_at",
  "code",
  "is_change",
  "resource",
  "awaited",
  "open_on",
  "in_doubt",
  "attention",
  "unreported",
  "body",
] as const;
const recordColumns = ["version", "owner", "tenant", "state", "due_at", "closed_at", "body", "kind", "id"] as const;

/** The kinds of row that a commit is made of, and the order of each one's values. */
export const columns = {
  insertCall: [
    ...callStateColumns,
    "id",
    "created_at",
    "tenant",
    "owner",
    "stream",
    "turn_key",
    "response",
    "position",
    "tool",
  ],
  updateCall: [...callStateColumns, "id"],
  insertClaim: ["call_id", "name"],
  updateClaim: ["call_id", "name", "previous"],
  insertEvent: ["chain", "position", "type", "at", "owner", "payload", "salt", "digest", "previous", "hash"],
  insertRecord: recordColumns,
  updateRecord: recordColumns,
  deleteRecord: ["kind", "id", "version"],
  insertEntry: ["stream", "kind", "key", "owner", "at", "body"],
  wakeCall: ["due_at", "id"],
  wakeRecord: ["due_at", "kind", "id"],
} as const;

export type Operation = keyof typeof columns;

/** A write as plain values, so that nothing the caller does later can change it. */
export interface PreparedWrite {
  operation: Operation;
  values: Value[];
  /** What it leaves for the sealer if it lands: a `Link` or a `Tally`, as JSON text. */
  note?: string;
}

const plainText = /^[^\p{Cc}\p{Cs}]{0,200}$/u;

/** Text for an indexed column. One database cuts text at a NUL, and the other refuses it and limits a key's size. */
export function indexed(text: string): string {
  return plainText.test(text) ? text : `\u0001${nameOf(text)}`;
}

function indexedOrNull(text: string | undefined): string | null {
  return text === undefined ? null : indexed(text);
}

/** The `awaited` column: a JSON array of the keys under which the call is listed. */
export function awaitedColumn({ state, awaited }: Pick<Call, "state" | "awaited">): string | null {
  return state === "held" && awaited?.length ? JSON.stringify([...new Set(awaited.map(indexed))]) : null;
}

function prepareCall(call: Call): PreparedWrite {
  const open = isOpen(call.state);
  const values: Value[] = [
    call.version,
    call.dueAt ?? null,
    call.state,
    call.settledAt ?? null,
    call.error?.code ?? null,
    call.effect === "draft" || call.effect === "write" ? 1 : 0,
    indexedOrNull(call.resource),
    awaitedColumn(call),
    open ? indexedOrNull(call.resource) : null,
    isInDoubt(call) ? 1 : 0,
    call.attention ?? null,
    call.unreported ? 1 : 0,
    JSON.stringify("order" in call ? { ...call, order: undefined } : call),
    indexed(call.id),
  ];
  if (call.version > 1) return { operation: "updateCall", values };
  const { createdAt, tenant, owner, stream, turnKey, response, position, tool } = call;
  values.push(createdAt, indexed(tenant), owner, stream, indexed(turnKey), indexed(response), position, indexed(tool));
  return { operation: "insertCall", values };
}

export function prepareRecord(record: StoredRecord): PreparedWrite {
  const { version, owner, tenant, state, dueAt, closedAt, kind, id } = record;
  return {
    operation: version > 1 ? "updateRecord" : "insertRecord",
    values: [
      version,
      indexedOrNull(owner),
      indexedOrNull(tenant),
      indexedOrNull(state),
      dueAt ?? null,
      closedAt ?? null,
      JSON.stringify(record),
      kind,
      indexed(id),
    ],
  };
}

function prepareWrite(write: Write): PreparedWrite {
  switch (write.type) {
    case "call":
      return prepareCall(write.call);
    case "claim":
      return write.previous === undefined
        ? { operation: "insertClaim", values: [write.callId, indexed(write.name)] }
        : { operation: "updateClaim", values: [write.callId, indexed(write.name), write.previous] };
    case "event": {
      const { chain, index, type, at, owner, payload, salt, digest, previous, hash } = write.event;
      return {
        operation: "insertEvent",
        values: [chain, index, type, at, owner, payload, salt, digest, previous, hash],
        note: JSON.stringify([chain, index, hash] satisfies Link),
      };
    }
    case "record":
      return prepareRecord(write.record);
    case "delete":
      return { operation: "deleteRecord", values: [write.kind, indexed(write.id), write.version] };
    case "append": {
      const { stream, kind, key, owner, turn, at, body } = write.entry;
      const column = indexedOrNull(key);
      const rest = JSON.stringify({ key: column === key ? undefined : key, turn, body });
      return { operation: "insertEntry", values: [indexed(stream), kind, column, owner, at, rest] };
    }
    case "wake":
      return write.waker.kind === "call"
        ? { operation: "wakeCall", values: [write.at, indexed(write.waker.id)] }
        : { operation: "wakeRecord", values: [write.at, write.waker.kind, indexed(write.waker.id)] };
  }
}

export function prepareWrites(writes: readonly Write[]): PreparedWrite[] {
  const prepared: PreparedWrite[] = [];
  for (const write of writes) {
    if (write.type === "wake") continue;
    const row = prepareWrite(write);
    const tally = tallyOf(write);
    if (tally) row.note = JSON.stringify(tally);
    prepared.push(row);
  }
  for (const write of writes) if (write.type === "wake") prepared.push(prepareWrite(write));
  return prepared;
}

/** A batch leaves one row for the sealer, however much it wrote: a JSON array of its notes. */
export function readNotes(text: string): Omit<Unsealed, "id"> {
  const links: Link[] = [];
  const tallies: Tally[] = [];
  for (const note of JSON.parse(text) as (Link | Tally)[]) {
    if (Array.isArray(note)) links.push(note);
    else tallies.push(note);
  }
  return { links, tallies };
}

export interface VersionedRow {
  version: number;
  due_at: number | null;
  body: string;
}

/** A wake-up changes the two columns and leaves the body as it was. */
export function readVersioned<Stored extends { version: number; dueAt?: number }>(row: VersionedRow): Stored {
  const stored = JSON.parse(row.body) as Stored;
  stored.version = row.version;
  if (row.due_at !== null) stored.dueAt = row.due_at;
  return stored;
}

export interface CallRow extends VersionedRow {
  proposed: number;
  settled: number | null;
}

/** What a query selects for `readCall`. */
export const callColumns = "id, version, due_at, proposed, settled, body";

/** A change's latest order number. */
export const latestOrder = "coalesce(settled, proposed)";

export function readCall(row: CallRow): StoredCall {
  const call = readVersioned<StoredCall>(row);
  const { proposed, settled } = row;
  call.order = settled === null ? { proposed } : { proposed, settled };
  return call;
}

/** The SQL test that a state is open. */
export function isOpenSql(state: string): string {
  return `${state} in ('${openStates.join("', '")}')`;
}
