import type { Archive } from "./archive.ts";
import type { AuditEvent } from "./audit-event.ts";
import type { Call, Waker } from "./call.ts";
import type { ErrorCode } from "./errors.ts";
import type { LoggedResponse } from "./journal.ts";
import type { CallState } from "./states.ts";

/**
 * A change's place among all changes. Both numbers come from one counter in the store, which no clock affects and no
 * purge winds back: if one commit resolved before another was asked for, on any node, its numbers are lower.
 */
export interface Order {
  /** Given when the change is first stored. It is 0 for a call that is no change. */
  proposed: number;
  /** Given when the change is first stored as not open, and anew if its state changes after that. */
  settled?: number;
}

/** A call as the store returns it. The `order` of a call that is written is ignored. */
export type StoredCall = Call & { order: Order };

/** The changes of one owner, or those whose `resource` is this claim. */
export type ChangeScope = ({ owner: string } | { resource: string }) & {
  newestFirst?: boolean;
  states?: readonly CallState[];
};

/** Kinds of record that have a call's id and hold its payloads. They are erased and purged with it. */
export const callPayloadKinds = ["page", "files", "original"] as const;

/** A versioned document of some kind: a run, a rate counter, a pinned definition, a notification to send. */
export interface StoredRecord<Body = unknown> {
  kind: string;
  /** Printable text of at most 200 characters. Pass the host's own text through `nameOf`. */
  id: string;
  /** Counts from 1. */
  version: number;
  /** `ownerOf(principal)`, when erasing that principal should erase it. */
  owner?: string;
  tenant?: string;
  /** A label to list by. */
  state?: string;
  dueAt?: number;
  /** Retention may delete it once this time is past its horizon. Leave it out while the record is live. */
  closedAt?: number;
  body: Body;
}

/** One item in an append-only stream, such as a conversation's journal or an agent's history. */
export interface Entry<Body = unknown> {
  stream: string;
  /**
   * Given by the store. Within a stream it grows in commit order, so it is a safe cursor. Across streams, it is higher
   * than that of any entry whose commit had resolved. It may have gaps.
   */
  sequence: number;
  kind: string;
  /** If the stream already has an entry with this key, the append is skipped. */
  key?: string;
  owner: string;
  turn?: string;
  at: number;
  body: Body;
}

/** A name that points at the last call to take it. With no `call`, retention has left a tombstone. */
export interface Claim {
  name: string;
  callId: string;
  call?: StoredCall;
}

export type Write =
  /**
   * Version 1 inserts, and conflicts on the id or on (stream, turnKey, response, position). Version n needs n - 1,
   * and `from` and `fromCode` are the state and error that it had then, for the figures.
   */
  | { type: "call"; call: Call; from?: CallState; fromCode?: ErrorCode }
  /** Points the claim at `callId`, if it still points at `previous` (or, with none, does not exist). */
  | { type: "claim"; name: string; callId: string; previous?: string }
  | { type: "event"; event: AuditEvent }
  /** Version 1 inserts. Version n needs n - 1. */
  | { type: "record"; record: StoredRecord }
  | { type: "delete"; kind: string; id: string; version: number }
  | { type: "append"; entry: Omit<Entry, "sequence">; standsFor?: LoggedResponse }
  /** Sets `dueAt` to `at` and adds one to the version. Does nothing if there is no such call or record. */
  | { type: "wake"; waker: Waker; at: number };

/** Letters and digits only. */
export interface SearchWord {
  text: string;
  /** Any word that begins with `text` will do. */
  isPrefix?: boolean;
}

/** What a layer above the core may store: its own records, entries, claims, audit events and wake-ups. Never a call. */
export type RecordWrite = Exclude<Write, { type: "call" }>;

export interface CommitOptions {
  /**
   * Nothing is acknowledged or sent on the strength of this commit, so it may resolve before it is flushed. It still
   * outlasts its process, and is on disk by the time that any later commit without this option resolves.
   */
  flushLater?: boolean;
}

/** `Kernel.save`, for code that has a store and may have no runtime, such as a command. */
export function saveRecords(store: Store, writes: readonly RecordWrite[]): Promise<boolean> {
  return store.commit(writes);
}

/** All given conditions must hold. */
export interface CallQuery {
  tenant?: string;
  owner?: string;
  stream?: string;
  /** With `stream`. */
  turnKey?: string;
  /** With `turnKey`. */
  response?: string;
  tool?: string;
  states?: readonly CallState[];
  code?: ErrorCode;
  changesOnly?: true;
  /** Open calls on this resource. */
  openOn?: string;
  /** Held calls whose `awaited` has any of these keys. */
  awaiting?: readonly string[];
  /** Calls whose labels have all of these, the last to be sealed first. `order` is ignored. */
  words?: readonly SearchWord[];
  inDoubt?: true;
  needsAttention?: true;
  /** With `stream`. */
  unreported?: true;
  dueBy?: number;
  createdFrom?: number;
  createdBefore?: number;
  /** By id, or with `dueBy` and "due", by `dueAt` and then id. Default "oldest". */
  order?: "oldest" | "newest" | "due";
  /** Continues past this id. Not in "due" order. */
  cursor?: string;
  limit: number;
}

export interface RecordQuery {
  kind: string;
  owner?: string;
  tenant?: string;
  state?: string;
  /** Only those with no `closedAt`. */
  open?: true;
  /** Earliest due first, in place of `order` and `cursor`. */
  dueBy?: number;
  order?: "oldest" | "newest";
  cursor?: string;
  limit: number;
}

export interface DueQuery {
  /** Records of this kind. Without it, calls. */
  kind?: string;
  dueBy: number;
  /** Continues past this position. */
  after?: Pick<DueItem, "dueAt" | "id">;
  limit: number;
}

/** Enough of a due call or record to decide when its turn comes. */
export interface DueItem {
  id: string;
  dueAt: number;
  /** Only to tell tenants apart: a long or unprintable name is given as its digest. */
  tenant?: string;
  owner?: string;
  tool?: string;
  state?: string;
}

export interface EntryQuery {
  stream: string;
  afterSequence?: number;
  kinds?: readonly string[];
  /** Only those with one of these keys. */
  keys?: readonly string[];
  limit: number;
}

/**
 * The ledger's storage. It holds no rules: the core reads, decides, and commits on condition that nothing moved.
 * A read sees every commit that resolved before it was asked. Every method rejects with `StoreError` when it fails.
 */
export interface Store {
  /** Connects and migrates. Refuses, untouched, a store from a newer release. */
  open(): Promise<void>;
  close(): Promise<void>;
  /** @internal The signing secret to use when the host gives none, if this kind of store keeps one. It needs no `open` first. */
  defaultSecret(): Promise<string | undefined>;

  /**
   * @internal Applies all the writes durably and resolves true, or none of them and resolves false if a condition fails.
   * It writes each call, claim and record at most once, and its wake-ups apply last. A call's owner, tenant, tool,
   * place in its response and creation time never change.
   */
  commit(writes: readonly Write[], options?: CommitOptions): Promise<boolean>;

  /** @internal Those that exist, in any order. */
  calls(ids: readonly string[]): Promise<StoredCall[]>;
  /** @internal */
  claims(names: readonly string[]): Promise<Claim[]>;
  /** @internal */
  findCalls(query: CallQuery): Promise<StoredCall[]>;
  /** @internal Drafts and writes in any state whose latest number (`settled`, or else `proposed`) is above `after`, sorted by it. */
  changesAfter(scope: ChangeScope, after: number, limit: number): Promise<StoredCall[]>;
  /** @internal */
  record<Body>(kind: string, id: string): Promise<StoredRecord<Body> | undefined>;
  /** @internal */
  findRecords<Body>(query: RecordQuery): Promise<StoredRecord<Body>[]>;
  /** @internal By `dueAt` and then id. It decodes no body. */
  due(query: DueQuery): Promise<DueItem[]>;
  /** @internal Of the records of this kind that exist, or with the kind "call", of the calls. In any order. */
  versions(kind: string, ids: readonly string[]): Promise<{ id: string; version: number }[]>;
  /** @internal In sequence order. */
  entries<Body>(query: EntryQuery): Promise<Entry<Body>[]>;
  /** @internal One chain, in index order. */
  events(chain: string): Promise<AuditEvent[]>;

  /** @internal The database's time in epoch milliseconds, if machines with clocks of their own share it. */
  now?(): Promise<number>;

  /** @internal Until `close`, tells `listener` that another process may have made work due. It only speeds polling up. */
  watch?(listener: () => void): void;

  /** @internal */
  readonly archive: Archive;
}
