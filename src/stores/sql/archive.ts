import type { Archive, ArchiveWrite, Unsealed } from "../../core/model/archive.ts";
import type { AuditEvent } from "../../core/model/audit-event.ts";
import type { Checkpoint } from "../../core/model/checkpoint.ts";
import { callPayloadKinds } from "../../core/model/store.ts";
import type { Change, Dialect, Driver, Parameter } from "./driver.ts";
import { markStale, putLabels } from "./labels.ts";
import { eventColumns } from "./queries.ts";
import { columns, indexed, prepareRecord, readNotes } from "./rows.ts";

const checkpointColumns = "number, at, events, statement, previous, vouches, signature, hash";

const deletePayloads = `delete from countersign_records where kind in ('${callPayloadKinds.join("', '")}') and id = ?`;
const putRecord = `insert into countersign_records (${columns.insertRecord.join(", ")})
  values (${columns.insertRecord.map(() => "?").join(", ")})
  on conflict (kind, id) do update set version = excluded.version, closed_at = excluded.closed_at, body = excluded.body`;

function changesFor({ inList, eachRow, streams }: Dialect, write: ArchiveWrite): Change[] {
  switch (write.type) {
    case "checkpoint": {
      const { number, at, events, statement, previous, vouches, signature, hash } = write.checkpoint;
      const sql = `insert into countersign_checkpoints (${checkpointColumns}) values (?, ?, ?, ?, ?, ?, ?, ?) on conflict do nothing`;
      return [
        {
          sql,
          parameters: [number, at, events, statement, previous, Number(vouches), signature, hash],
          expect: "some",
        },
      ];
    }
    case "sealed":
      return [{ sql: `delete from countersign_unsealed where id ${inList}`, parameters: [write.ids] }];
    case "stale-labels":
      return [markStale(inList, write.ids, write.erase === true)];
    case "labels":
      return [putLabels(eachRow, write.labels)];
    case "put":
      return [{ sql: putRecord, parameters: prepareRecord(write.record).values }];
    case "purge-call": {
      const { id, version } = write.call;
      return [
        {
          sql: "delete from countersign_calls where id = ? and version = ?",
          parameters: [id, version],
          expect: "some",
        },
        {
          sql: `delete from countersign_claims where call_id = ? and name ${inList}
                and not exists (select 1 from countersign_calls where open_on = name)`,
          parameters: [id, write.claims.map(indexed)],
        },
        { sql: "delete from countersign_audit_events where chain = ?", parameters: [id] },
        { sql: "delete from countersign_labels where call_id = ?", parameters: [id] },
        { sql: deletePayloads, parameters: [id] },
      ];
    }
    case "purge-stream": {
      const deleteEntries = `delete from countersign_entries where stream = ${streams.key} and sequence`;
      const parameters = [write.stream, write.lastSequence];
      return [
        { sql: `${deleteEntries} > ?`, parameters, expect: "none" },
        { sql: `${deleteEntries} <= ?`, parameters },
        ...(streams.forget ? [{ sql: streams.forget, parameters: [write.stream] }] : []),
      ];
    }
    case "erase-events": {
      const sql = "update countersign_audit_events set payload = null, salt = null where chain = ? and position < ?";
      return [
        { sql, parameters: [write.chain, write.count] },
        { sql: deletePayloads, parameters: [write.chain] },
      ];
    }
  }
}

export function sqlArchive(driver: Driver): Archive {
  const select = <Row>(sql: string, ...parameters: Parameter[]): Promise<Row[]> => driver.select({ sql, parameters });

  async function selectCheckpoints(rest: string, ...parameters: Parameter[]): Promise<Checkpoint[]> {
    const rows = await select<Checkpoint>(
      `select ${checkpointColumns} from countersign_checkpoints ${rest}`,
      ...parameters,
    );
    return rows.map((row) => ({ ...row, vouches: Boolean(row.vouches) }));
  }

  return {
    async unsealed(afterId: number, limit: number): Promise<Unsealed[]> {
      const rows = await select<{ id: number; notes: string }>(
        "select id, notes from countersign_unsealed where id > ? order by id limit ?",
        afterId,
        limit,
      );
      return rows.map(({ id, notes }) => ({ id, ...readNotes(notes) }));
    },

    lastCheckpoint: async () => (await selectCheckpoints("order by number desc limit 1"))[0],

    checkpoints: (afterNumber, limit) =>
      selectCheckpoints("where number > cast(? as bigint) order by number limit ?", afterNumber, limit),

    events({ chain, index }, limit): Promise<AuditEvent[]> {
      return select(
        `select ${eventColumns} from countersign_audit_events where (chain, position) > (?, ?) order by chain, position limit ?`,
        chain,
        index,
        limit,
      );
    },

    streams: (afterStream, limit) => select(driver.dialect.streams.summaries, afterStream, limit),

    staleLabels: (limit) =>
      select(
        `select call_id as id, marks from countersign_labels${driver.dialect.using("countersign_labels_stale")}
         where is_stale = 1 order by number desc limit ?`,
        limit,
      ),

    async commit(writes: readonly ArchiveWrite[]): Promise<boolean> {
      return (await driver.transact(writes.flatMap((write) => changesFor(driver.dialect, write)))) !== undefined;
    },

    async deleteRecords(which, limit): Promise<number> {
      const [condition, value] = "owner" in which ? ["owner = ?", which.owner] : ["closed_at < ?", which.closedBefore];
      // The outer condition is tested again on a row that another transaction has just reopened.
      const sql = `delete from countersign_records
        where (kind, id) in (select kind, id from countersign_records where ${condition} and kind <> 'toolset' limit ?)
        and coalesce(${condition}, false)`;
      return (await driver.transact([{ sql, parameters: [value, limit, value] }]))?.[0] ?? 0;
    },

    scrub: () => driver.scrub(),
  };
}
