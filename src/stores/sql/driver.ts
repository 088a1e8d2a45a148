import type { CommitOptions } from "../../core/model/store.ts";
import type { PreparedWrite } from "./rows.ts";

export type Value = string | number | null;
export type Parameter = Value | readonly string[] | readonly number[];

/** SQL that both databases understand, with `?` for each parameter. */
export interface Query {
  sql: string;
  parameters: Parameter[];
  /** One index suits it whatever its parameters, so a driver may plan it once and answer many at a time. */
  narrow?: boolean;
}

export interface Change extends Query {
  /** The transaction is abandoned unless this changes at least one row ("some"), or no row ("none"). */
  expect?: "some" | "none";
}

/** A term of the search index. */
export interface Term {
  text: string;
  isPrefix?: boolean;
}

export interface Dialect {
  /** The test that a column is in the list given by one parameter. */
  inList: string;
  /** Follows a table's name, where the database can be told which index to use. */
  using(index: string): string;
  /** Sorts by id, without tempting the planner to walk the whole primary key in the hope of an early match. */
  unindexedId: string;
  /** A table with a row for each item of the JSON array in one parameter, in the column `value`. */
  eachRow: string;
  labels: {
    /** Selects the `number` of the labels that match an expression and are below a number, highest first. */
    matching: string;
    term(term: Term): string;
    operators: { and: string; or: string };
  };
  streams: {
    /** What a `stream` column holds for the stream that one parameter names. */
    key: string;
    /** Selects `StreamSummary` rows, given the name to start after and a limit. */
    summaries: string;
    /** Deletes what is left of a named stream that has no entries. */
    forget?: string;
  };
}

/** What differs between the SQL databases. Every method rejects with `StoreError`. */
export interface Driver {
  readonly dialect: Dialect;
  open(): Promise<void>;
  close(): Promise<void>;
  defaultSecret(): Promise<string | undefined>;
  select<Row>(query: Query): Promise<Row[]>;
  /** The hot path: it shares a transaction with other commits. */
  commit(writes: PreparedWrite[], options?: CommitOptions): Promise<boolean>;
  /** A transaction of its own. Resolves to the rows that each statement changed, or undefined if abandoned. */
  transact(changes: readonly Change[]): Promise<number[] | undefined>;
  scrub(): Promise<void>;
  now?(): Promise<number>;
  watch?(listener: () => void): void;
}

/** A commit that waits for its batch. */
export interface QueuedCommit extends CommitOptions {
  writes: PreparedWrite[];
  resolve(applied: boolean): void;
  reject(error: unknown): void;
}

export function meetsExpectation({ expect }: Change, changed: number): boolean {
  return expect === undefined || (expect === "some") === changed > 0;
}

export function newerStoreMessage(store: string, found: number, known: number): string {
  return `${store} has format ${found}, and this release of Countersign knows formats up to ${known}. Upgrade Countersign. The store was not changed.`;
}

export function notMigratedMessage(name: string): string {
  return `${name} is empty, or from an older release. It was not changed.`;
}
