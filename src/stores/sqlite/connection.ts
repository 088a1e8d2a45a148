import type { Parameter, Value } from "../sql/driver.ts";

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

/** Node.js 20 has no `node:sqlite`; the package has the same interface. */
export async function loadDatabaseClass(): Promise<DatabaseClass> {
  const library = process.getBuiltinModule("node:sqlite") ?? (await import("@photostructure/sqlite"));
  return (library as { DatabaseSync: DatabaseClass }).DatabaseSync;
}

function bind(parameter: Parameter): Value {
  return typeof parameter === "object" && parameter !== null ? JSON.stringify(parameter) : parameter;
}

/** One synchronous connection, which prepares each statement once. */
export class Connection {
  readonly #database: Database;
  readonly #statements = new Map<string, Statement>();

  constructor(database: Database) {
    this.#database = database;
  }

  #prepared(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      if (this.#statements.size >= cachedStatements) this.#statements.clear();
      statement = this.#database.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  select<Row>(sql: string, parameters: readonly Parameter[] = []): Row[] {
    return this.#prepared(sql).all(...parameters.map(bind)) as Row[];
  }

  /** Returns the number of rows changed. */
  change(sql: string, parameters: readonly Parameter[] = []): number {
    return this.#prepared(sql).run(...parameters.map(bind)).changes;
  }

  script(sql: string): void {
    this.#database.exec(sql);
  }

  /** Commits what `work` did under the write lock, unless it throws or returns undefined. */
  transaction<Result>(work: () => Result | undefined): Result | undefined {
    this.script("begin immediate");
    try {
      const result = work();
      this.script(result === undefined ? "rollback" : "commit");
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
    this.#database.close();
  }
}
