import type { Parameter, Query } from "../sql/driver.ts";
import type { Pool } from "./pool.ts";

/** Reads with the same SQL that were asked for in one turn of the event loop. */
type Group = { parameters: Parameter[]; resolve(rows: never[]): void; reject(error: unknown): void }[];

/** Replaces each `?`, in order. */
function substitute(sql: string, replacement: (place: number) => string): string {
  let place = 0;
  return sql.replaceAll("?", () => replacement(place++));
}

export function numbered({ sql, parameters }: Query): { text: string; values: Parameter[] } {
  return { text: substitute(sql, (place) => `$${place + 1}`), values: parameters };
}

/** The query, run once for each list of parameters in a JSON array. `offset 0` keeps each run an index look-up. */
function forMany(sql: string, example: readonly Parameter[]): string {
  const one = substitute(sql, (place) => {
    if (Array.isArray(example[place])) return `array(select jsonb_array_elements_text(given->${place}))`;
    return `(given->>${place})${typeof example[place] === "number" ? "::float8" : ""}`;
  });
  return `select asker, found.* from jsonb_array_elements($1) with ordinality as askers (given, asker),
    lateral (${one} offset 0) as found`;
}

/** Answers concurrent look-ups of one shape in one round trip. */
export class Reads {
  readonly #pool: Pool;
  readonly #groups = new Map<string, Group>();
  readonly #statements = new Map<string, { name: string; text: string }>();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  async select<Row>(query: Query): Promise<Row[]> {
    if (!query.narrow) return (await this.#pool.use((client) => client.query(numbered(query)))).rows;
    return new Promise((resolve, reject) => {
      const group = this.#groups.get(query.sql) ?? [];
      group.push({ parameters: query.parameters, resolve, reject });
      if (group.length > 1) return;
      this.#groups.set(query.sql, group);
      setImmediate(() => this.#send(query, group));
    });
  }

  async #send({ sql, parameters }: Query, group: Group): Promise<void> {
    // A read that comes from here on must see later commits, so it starts another group.
    this.#groups.delete(sql);
    const statement = this.#statements.get(sql) ?? {
      name: `read${this.#statements.size}`,
      text: forMany(sql, parameters),
    };
    this.#statements.set(sql, statement);
    try {
      const values = [JSON.stringify(group.map((read) => read.parameters))];
      const { rows } = await this.#pool.use((client) => client.query({ ...statement, values }));
      const answers = group.map((): unknown[] => []);
      for (const row of rows) answers[row.asker - 1]?.push(row);
      for (const [place, read] of group.entries()) read.resolve(answers[place] as never[]);
    } catch (error) {
      for (const read of group) read.reject(error);
    }
  }
}
