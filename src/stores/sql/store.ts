import type { AuditEvent } from "../../core/model/audit-event.ts";
import type {
  CallQuery,
  ChangeScope,
  Claim,
  CommitOptions,
  DueItem,
  DueQuery,
  Entry,
  EntryQuery,
  RecordQuery,
  Store,
  StoredCall,
  StoredRecord,
  Write,
} from "../../core/model/store.ts";
import { sqlArchive } from "./archive.ts";
import type { Driver, Query } from "./driver.ts";
import { findByWords } from "./labels.ts";
import { eventColumns, selectCalls, selectChanges, selectDue, selectEntries, selectRecords } from "./queries.ts";
import {
  type CallRow,
  callColumns,
  indexed,
  prepareWrites,
  readCall,
  readVersioned,
  type VersionedRow,
} from "./rows.ts";

type ClaimRow = { name: string; call_id: string } & (CallRow | { body: null });
type DueRow = { id: string; due_at: number } & Record<"tenant" | "owner" | "tool" | "state", string | null>;
type EntryRow = Pick<Entry, "sequence" | "kind" | "owner" | "at"> & { key: string | null; body: string };

/** The store that both SQL databases share. */
export function sqlStore(driver: Driver): Store {
  const { dialect } = driver;

  function selectByKeys<Row>(selectWhere: string, keys: readonly string[]): Promise<Row[]> {
    if (keys.length === 0) return Promise.resolve([]);
    return driver.select<Row>(
      keys.length === 1
        ? { sql: `${selectWhere} = ?`, parameters: keys.map(indexed), narrow: true }
        : { sql: `${selectWhere} ${dialect.inList}`, parameters: [keys.map(indexed)], narrow: true },
    );
  }

  async function selectStoredCalls(query: Query): Promise<StoredCall[]> {
    return (await driver.select<CallRow>(query)).map(readCall);
  }

  async function selectVersioned<Stored extends StoredRecord>(query: Query): Promise<Stored[]> {
    return (await driver.select<VersionedRow>(query)).map(readVersioned<Stored>);
  }

  return {
    open: () => driver.open(),
    close: () => driver.close(),
    defaultSecret: () => driver.defaultSecret(),
    now: driver.now?.bind(driver),
    watch: driver.watch?.bind(driver),
    archive: sqlArchive(driver),

    async commit(writes: readonly Write[], options?: CommitOptions): Promise<boolean> {
      return writes.length === 0 || driver.commit(prepareWrites(writes), options);
    },

    async calls(ids: readonly string[]): Promise<StoredCall[]> {
      return (await selectByKeys<CallRow>(`select ${callColumns} from countersign_calls where id`, ids)).map(readCall);
    },

    async claims(names: readonly string[]): Promise<Claim[]> {
      const rows = await selectByKeys<ClaimRow>(
        `select name, call_id, ${callColumns} from countersign_claims left join countersign_calls on id = call_id where name`,
        names,
      );
      return rows.map((row) => {
        const claim: Claim = {
          name: names.find((name) => indexed(name) === row.name) ?? row.name,
          callId: row.call_id,
        };
        if (row.body !== null) claim.call = readCall(row);
        return claim;
      });
    },

    async findCalls(query: CallQuery): Promise<StoredCall[]> {
      if (query.words?.length) return (await findByWords(driver, query, query.words)).map(readCall);
      return selectStoredCalls(selectCalls(dialect, query));
    },

    changesAfter: (scope: ChangeScope, after: number, limit: number): Promise<StoredCall[]> =>
      selectStoredCalls(selectChanges(dialect, scope, after, limit)),

    async record<Body>(kind: string, id: string): Promise<StoredRecord<Body> | undefined> {
      const [record] = await selectVersioned<StoredRecord<Body>>({
        sql: "select version, due_at, body from countersign_records where kind = ? and id = ?",
        parameters: [kind, indexed(id)],
        narrow: true,
      });
      return record;
    },

    findRecords: <Body>(query: RecordQuery): Promise<StoredRecord<Body>[]> =>
      selectVersioned(selectRecords(dialect, query)),

    async due(query: DueQuery): Promise<DueItem[]> {
      return (await driver.select<DueRow>(selectDue(dialect, query))).map((row) => ({
        id: row.id,
        dueAt: row.due_at,
        tenant: row.tenant ?? undefined,
        owner: row.owner ?? undefined,
        tool: row.tool ?? undefined,
        state: row.state ?? undefined,
      }));
    },

    async versions(kind: string, ids: readonly string[]): Promise<{ id: string; version: number }[]> {
      const isCall = kind === "call";
      const rowsOf = isCall ? "countersign_calls where" : "countersign_records where kind = ? and";
      const idsByKey = new Map(ids.map((id) => [indexed(id), id]));
      const rows = await driver.select<{ id: string; version: number }>({
        sql: `select id, version from ${rowsOf} id ${dialect.inList}`,
        parameters: [...(isCall ? [] : [kind]), [...idsByKey.keys()]],
        narrow: true,
      });
      return rows.map(({ id, version }) => ({ id: idsByKey.get(id) ?? id, version }));
    },

    async entries<Body>(query: EntryQuery): Promise<Entry<Body>[]> {
      const rows = await driver.select<EntryRow>(selectEntries(dialect, query));
      return rows.map(({ sequence, kind, key, owner, at, body }) => ({
        stream: query.stream,
        sequence,
        kind,
        owner,
        at,
        // A key that the column could not hold as it is comes from the body.
        ...(key !== null && { key }),
        ...JSON.parse(body),
      }));
    },

    async events(chain: string): Promise<AuditEvent[]> {
      const rows = await driver.select<AuditEvent>({
        sql: `select ${eventColumns} from countersign_audit_events where chain = ? order by position`,
        parameters: [indexed(chain)],
      });
      return rows.map((row) => ({ ...row }));
    },
  };
}
