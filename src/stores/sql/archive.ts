import type { Archive, ArchiveWrite, StreamSummary, Unsealed } from "../../core/audit/archive.ts";
import type { Checkpoint, Link } from "../../core/audit/checkpoint.ts";
import type { AuditEvent } from "../../core/audit/event.ts";
import type { Change, Dialect, Driver, Parameter } from "./driver.ts";
import { eventColumns } from "./queries.ts";
import { indexed } from "./rows.ts";

const checkpointColumns = "number, at, statement, previous, vouches, signature, hash";

function changesFor({ inList }: Dialect, write: ArchiveWrite): Change[] {
  switch (write.type) {
    case "checkpoint": {
      const { number, at, statement, previous, vouches, signature, hash } = write.checkpoint;
      const sql = `insert into countersign_checkpoints (${checkpointColumns}) values (?, ?, ?, ?, ?, ?, ?) on conflict do nothing`;
      return [{ sql, parameters: [number, at, statement, previous, Number(vouches), signature, hash], expect: "some" }];
    }
    case "sealed":
      return [{ sql: `delete from countersign_unsealed where id ${inList}`, parameters: [write.ids] }];
    case "purge-call": {
      const { id, version } = write.call;
      return [
        {
          sql: "delete from countersign_calls where id = ? and version = ?",
          parameters: [id, version],
          expect: "some",
        },
        {
          sql: `delete from countersign_claims where call_id = ? and name ${inList}`,
          parameters: [id, write.claims.map(indexed)],
        },
        { sql: "delete from countersign_audit_events where chain = ?", parameters: [id] },
        { sql: "delete from countersign_records where kind = 'page' and id = ?", parameters: [id] },
      ];
    }
    case "purge-stream": {
      const parameters = [write.stream, write.lastSequence];
      return [
        { sql: "delete from countersign_entries where stream = ? and sequence > ?", parameters, expect: "none" },
        { sql: "delete from countersign_entries where stream = ? and sequence <= ?", parameters },
      ];
    }
    case "erase-events": {
      const sql = `update countersign_audit_events set payload = null, salt = null where owner = ? and at <= ? and chain ${inList}`;
      return [{ sql, parameters: [write.owner, write.until, write.chains] }];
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
    async unsealed(limit: number): Promise<Unsealed[]> {
      const rows = await select<{ id: number; links: string }>(
        "select id, links from countersign_unsealed order by id limit ?",
        limit,
      );
      return rows.map(({ id, links }) => ({ id, links: JSON.parse(links) }));
    },

    lastCheckpoint: async () => (await selectCheckpoints("order by number desc limit 1"))[0],

    checkpoints: (afterNumber, limit) =>
      selectCheckpoints("where number > cast(? as bigint) order by number limit ?", afterNumber, limit),

    events({ owner, after, limit }): Promise<AuditEvent[]> {
      const owners = owner === undefined ? [] : [owner];
      return select(
        `select ${eventColumns} from countersign_audit_events
         where (chain, position) > (?, cast(? as integer))${owner === undefined ? "" : " and owner = ?"}
         order by chain, position limit ?`,
        after?.chain ?? "",
        after?.index ?? -1,
        ...owners,
        limit,
      );
    },

    async links(chains: readonly string[]): Promise<Link[]> {
      const rows = await select<{ chain: string; position: number; hash: string }>(
        `select chain, position, hash from countersign_audit_events where chain ${driver.dialect.inList}`,
        chains,
      );
      return rows.map(({ chain, position, hash }) => [chain, position, hash]);
    },

    streams(afterStream: string, limit: number): Promise<StreamSummary[]> {
      return select(
        `select entry.stream, owner, at as "lastAt", sequence as "lastSequence"
         from (select max(sequence) as last from countersign_entries where stream > ? group by stream order by stream limit ?) as ends
         join countersign_entries as entry on entry.sequence = ends.last order by entry.stream`,
        afterStream,
        limit,
      );
    },

    async commit(writes: readonly ArchiveWrite[]): Promise<boolean> {
      return (await driver.transact(writes.flatMap((write) => changesFor(driver.dialect, write)))) !== undefined;
    },

    async deleteRecords(which, limit): Promise<number> {
      const [condition, value] = "owner" in which ? ["owner = ?", which.owner] : ["closed_at < ?", which.closedBefore];
      // The outer condition is tested again on a row that another transaction has just reopened.
      const sql = `delete from countersign_records
        where (kind, id) in (select kind, id from countersign_records where ${condition} limit ?) and coalesce(${condition}, false)`;
      return (await driver.transact([{ sql, parameters: [value, limit, value] }]))?.[0] ?? 0;
    },

    scrub: () => driver.scrub(),
  };
}
