import type { AuditEvent } from "./audit-event.ts";
import type { Call } from "./call.ts";
import type { Checkpoint, Link } from "./checkpoint.ts";
import type { StoredRecord } from "./store.ts";
import type { Tally } from "./tally.ts";

/** What one transaction wrote, waiting for a checkpoint. */
export interface Unsealed {
  id: number;
  links: Link[];
  tallies: Tally[];
}

export interface StreamSummary {
  stream: string;
  owner: string;
  lastAt: number;
  lastSequence: number;
}

/** A call whose search labels are missing or out of date. `marks` counts how often it has been marked so. */
export interface StaleLabels {
  id: string;
  marks: number;
}

/** The words that find a call, of letters and digits only. */
export interface Labels {
  call: Call;
  marks: number;
  words: readonly string[];
}

export type ArchiveWrite =
  /** Conflicts if its number is taken. */
  | { type: "checkpoint"; checkpoint: Checkpoint }
  | { type: "sealed"; ids: readonly number[] }
  /** Marks the labels of those calls that exist as stale. With `erase`, the old words go at once. */
  | { type: "stale-labels"; ids: readonly string[]; erase?: true }
  /** Leaves out a call that has been marked again since `marks` was read, so that erased words never come back. */
  | { type: "labels"; labels: readonly Labels[] }
  /** Writes it whatever is there. The checkpoint in the same commit is what keeps two writers apart. */
  | { type: "put"; record: StoredRecord }
  /**
   * Deletes the call at this version, its chain, its labels, its payload records, and those of `claims` that still point at it
   * and are no open call's resource.
   */
  | { type: "purge-call"; call: Pick<Call, "id" | "version">; claims: readonly string[] }
  /** Conflicts if the stream has grown past `lastSequence`. */
  | { type: "purge-stream"; stream: string; lastSequence: number }
  /** Removes the payloads and salts of the chain's first `count` events, and the call's payload records. */
  | { type: "erase-events"; chain: string; count: number };

/** What sealing, verification, retention, erasure and the search index need of a store. The pipeline uses none of it. */
export interface Archive {
  /** Oldest first. A commit adds its events' links and its tallies to it, in the same transaction. */
  unsealed(afterId: number, limit: number): Promise<Unsealed[]>;
  lastCheckpoint(): Promise<Checkpoint | undefined>;
  checkpoints(afterNumber: number, limit: number): Promise<Checkpoint[]>;
  /** By chain, then index. */
  events(after: Pick<AuditEvent, "chain" | "index">, limit: number): Promise<AuditEvent[]>;
  /** By name. */
  streams(afterStream: string, limit: number): Promise<StreamSummary[]>;
  /** Newest first. */
  staleLabels(limit: number): Promise<StaleLabels[]>;
  /** All or nothing, like `Store.commit`. */
  commit(writes: readonly ArchiveWrite[]): Promise<boolean>;
  /** Deletes up to `limit` records of any kind but "toolset", which conversations share, and resolves to how many. */
  deleteRecords(which: { owner: string } | { closedBefore: number }, limit: number): Promise<number>;
  /** Drops what the database's own log still holds of deleted data, where it can. */
  scrub(): Promise<void>;
}
