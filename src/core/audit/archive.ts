import type { Call } from "../calls/call.ts";
import type { Checkpoint, Link } from "./checkpoint.ts";
import type { AuditEvent } from "./event.ts";

/** The chain heads that one transaction wrote, waiting for a checkpoint. */
export interface Unsealed {
  id: number;
  links: Link[];
}

export interface StreamSummary {
  stream: string;
  owner: string;
  lastAt: number;
  lastSequence: number;
}

export type ArchiveWrite =
  /** Conflicts if its number is taken. */
  | { type: "checkpoint"; checkpoint: Checkpoint }
  | { type: "sealed"; ids: readonly number[] }
  /** Deletes the call at this version, its chain, its page record, and those of `claims` that still point at it. */
  | { type: "purge-call"; call: Pick<Call, "id" | "version">; claims: readonly string[] }
  /** Conflicts if the stream has grown past `lastSequence`. */
  | { type: "purge-stream"; stream: string; lastSequence: number }
  /** Removes the payloads and salts of this owner's events in these chains, up to a time. */
  | { type: "erase-events"; owner: string; chains: readonly string[]; until: number };

/** What sealing, verification, retention and erasure need of a store. The pipeline uses none of it. */
export interface Archive {
  /** Oldest first. Every commit with events adds to it, in the same transaction. */
  unsealed(limit: number): Promise<Unsealed[]>;
  lastCheckpoint(): Promise<Checkpoint | undefined>;
  checkpoints(afterNumber: number, limit: number): Promise<Checkpoint[]>;
  /** By chain, then index. */
  events(page: { owner?: string; after?: Pick<AuditEvent, "chain" | "index">; limit: number }): Promise<AuditEvent[]>;
  /** The stored hash of every event in these chains. */
  links(chains: readonly string[]): Promise<Link[]>;
  /** By name. */
  streams(afterStream: string, limit: number): Promise<StreamSummary[]>;
  /** All or nothing, like `Store.commit`. */
  commit(writes: readonly ArchiveWrite[]): Promise<boolean>;
  /** Deletes up to `limit` records of any kind, and resolves to how many. */
  deleteRecords(which: { owner: string } | { closedBefore: number }, limit: number): Promise<number>;
  /** Drops what the database's own log still holds of deleted data, where it can. */
  scrub(): Promise<void>;
}
