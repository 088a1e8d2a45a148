import type { AuditEvent } from "../../core/model/audit-event.ts";
import type { Call } from "../../core/model/call.ts";
import type {
  CallQuery,
  Claim,
  Entry,
  EntryQuery,
  RecordQuery,
  Store,
  StoredRecord,
  Write,
} from "../../core/model/store.ts";
import { sqlArchive } from "./archive.ts";
import type { Driver, Query } from "./driver.ts";
import { eventColumns, selectCalls, selectEntries, selectRecords } from "./queries.ts";
import { indexed, prepareWrites, readVersioned, type VersionedRow } from "./rows.ts";

type ClaimRow = { name: string; call_id: string } & (VersionedRow | { body: null });
type EntryRow = Pick<Entry, "sequence" | "kind" | "owner" | "at"> & { body: string };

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

  async function selectVersioned<Stored extends Call | StoredRecord>(query: Query): Promise<Stored[]> {
    return (await driver.select<VersionedRow>(query)).map(readVersioned<Stored>);
  }

  return {
    open: () => driver.open(),
    close: () => driver.close(),
    defaultSecret: () => driver.defaultSecret(),
    watch: driver.watch?.bind(driver),
    archive: sqlArchive(driver),

    async commit(writes: readonly Write[]): Promise<boolean> {
      return writes.length === 0 || driver.commit(prepareWrites(writes));
    },

    async calls(ids: readonly string[]): Promise<Call[]> {
      const rows = await selectByKeys<VersionedRow>(
        "select version, due_at, body from countersign_calls where id",
        ids,
      );
      return rows.map(readVersioned<Call>);
    },

    async claims(names: readonly string[]): Promise<Claim[]> {
      const rows = await selectByKeys<ClaimRow>(
        "select name, call_id, version, due_at, body from countersign_claims left join countersign_calls on id = call_id where name",
        names,
      );
      return rows.map((row) => {
        const claim: Claim = {
          name: names.find((name) => indexed(name) === row.name) ?? row.name,
          callId: row.call_id,
        };
        if (row.body !== null) claim.call = readVersioned<Call>(row);
        return claim;
      });
    },

    findCalls: (query: CallQuery): Promise<Call[]> => selectVersioned(selectCalls(dialect, query)),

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

    async entries<Body>(query: EntryQuery): Promise<Entry<Body>[]> {
      const rows = await driver.select<EntryRow>(selectEntries(dialect, query));
      return rows.map(({ sequence, kind, owner, at, body }) => ({
        stream: query.stream,
        sequence,
        kind,
        owner,
        at,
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
