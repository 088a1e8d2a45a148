import { setTimeout } from "node:timers/promises";
import type { Parameter, Value } from "../sql/driver.ts";
import { lockedPattern } from "./writer-script.ts";

interface Statement {
  run(...values: Value[]): { changes: number };
  all(...values: Value[]): unknown[];
}

interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  close(): void;
}

export type DatabaseClass = new (path: string) => Database;

const cachedStatements = 500;

/** The planner looks at a bare parameter's value, and then compiles the statement again each time that it is bound. */
export function plannedOnce(sql: string): string {
  return sql.replaceAll("?", "+?");
}

export function isLocked(error: unknown): boolean {
  return lockedPattern.test((error as Error).message);
}

/** Runs synchronous work, trying again between timers while another connection holds the lock. */
export async function patiently<Result>(work: () => Result, lockWaitMs: number): Promise<Result> {
  for (const since = performance.now(); ; ) {
    try {
      return work();
    } catch (error) {
      const waitedMs = performance.now() - since;
      if (!isLocked(error) || waitedMs >= lockWaitMs) throw error;
      await setTimeout(1 + Math.random() * Math.min(10, waitedMs / 20));
    }
  }
}

/** A list is passed as JSON text. */
export function bindable(parameters: readonly Parameter[]): Value[] {
  return parameters.map((each) => (typeof each === "object" && each !== null ? JSON.stringify(each) : each));
}

/** One synchronous connection, which prepares each statement once. */
export class Connection {
  readonly database: Database;
  readonly #statements = new Map<string, Statement>();

  constructor(database: Database) {
    this.database = database;
  }

  #prepared(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= cachedStatements) this.#statements.clear();
      statement = this.database.prepare(plannedOnce(sql));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  select<Row>(sql: string, values: readonly Value[] = []): Row[] {
    return this.#prepared(sql).all(...values) as Row[];
  }

  /** Returns the number of rows changed. */
  change(sql: string, values: readonly Value[] = []): number {
    return this.#prepared(sql).run(...values).changes;
  }

  script(sql: string): void {
    this.database.exec(sql);
  }

  /** Commits what `work` did, unless it throws or returns undefined. "immediate" takes the write lock first. */
  transaction<Result>(
    work: () => Result | undefined,
    lock: "immediate" | "deferred" = "immediate",
  ): Result | undefined {
    this.change(lock === "immediate" ? "begin immediate" : "begin");
    try {
      const result = work();
      this.change(result === undefined ? "rollback" : "commit");
      return result;
    } catch (error) {
      try {
        this.script("rollback");
      } catch {
        // After a full disk or an I/O error, SQLite has rolled back already.
      }
      throw error;
    }
  }

  close(): void {
    this.#statements.clear();
    this.database.close();
  }
}
