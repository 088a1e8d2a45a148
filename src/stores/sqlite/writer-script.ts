import type { Value } from "../sql/driver.ts";

export interface Statement {
  sql: string;
  /** Run in its place if it changes no row. */
  otherwise?: string;
  /** Its unit is abandoned unless it changes at least one row ("some"), or no row ("none"). */
  expect?: "some" | "none";
}

/** If it changes a row and its unit lands, `note` is left for the sealer. */
export type Step = [statement: Statement, values: Value[], note?: string];

/** Steps that land together or not at all. */
export type Unit = Step[];

/** How many rows each of a unit's steps changed, or null if it was abandoned. */
export type UnitResult = number[] | null;

/** The thread answers each request, in order, with a `Reply`. */
export type Request =
  | { type: "open"; library: string; path: string; settings: string; lockWaitMs: number }
  | { type: "write"; units: Unit[]; flushLater?: boolean }
  | { type: "scrub" }
  | { type: "close" };
export type Reply = { results?: UnitResult[]; error?: string };

export interface Writing {
  /** Writes the units in one transaction. */
  write(units: readonly Unit[]): UnitResult[];
  scrub(): void;
  /**
   * Moves the log into the main file, unless another process is using it. The packaged driver keeps a closed connection
   * until its statements are collected, so SQLite would not do this itself.
   */
  finish(): void;
}

/** Places in the thread's `workerData`, an Int32Array that it shares with the main thread. */
export const flags = { isBusy: 0, isExiting: 1 } as const;

export const lockedPattern = /database is locked|locking protocol/;

// The two scripts are text, so that a thread can run them whatever a bundler or compiler does to this file.

/**
 * A function from an open database to its `Writing`.
 * Savepoints copy every page that they touch, so they are used only once a unit has been abandoned halfway.
 */
export const writingScript = `(database) => {
  const prepared = new Map();
  function change(sql, values = []) {
    if (!prepared.has(sql)) prepared.set(sql, database.prepare(sql));
    return prepared.get(sql).run(...values).changes;
  }

  function tryUnits(units, savepoints) {
    const results = [];
    const notes = [];
    for (const steps of units) {
      if (savepoints) change("savepoint unit");
      const counts = [];
      const notesBefore = notes.length;
      let hasChanged = false;
      for (const [{ sql, otherwise, expect }, values, note] of steps) {
        const count = change(sql, values) || (otherwise ? change(otherwise, values) : 0);
        hasChanged ||= count > 0;
        if (expect && (expect === "some") !== count > 0) break;
        if (note && count > 0) notes.push(note);
        counts.push(count);
      }
      const isWhole = counts.length === steps.length;
      if (!isWhole && hasChanged) {
        if (!savepoints) return undefined;
        change("rollback to unit");
        notes.length = notesBefore;
      }
      if (savepoints) change("release unit");
      results.push(isWhole ? counts : null);
    }
    if (notes.length > 0) change("insert into countersign_unsealed (notes, format) values (?, 2)", ["[" + notes + "]"]);
    return results;
  }

  function transaction(units, savepoints) {
    change("begin immediate");
    try {
      const results = tryUnits(units, savepoints);
      change(results ? "commit" : "rollback");
      return results;
    } catch (error) {
      try {
        database.exec("rollback");
      } catch {
        // After a full disk or an I/O error, SQLite has rolled back already.
      }
      throw error;
    }
  }

  return {
    write: (units) => transaction(units, false) ?? transaction(units, true),
    scrub() {
      if (database.prepare("pragma wal_checkpoint(truncate)").all()[0].busy) throw new Error("database is locked");
    },
    finish() {
      try {
        database.exec("pragma wal_checkpoint(truncate); pragma shrink_memory");
      } catch {
        // Every commit is safe in the log.
      }
    },
  };
}`;

/** The writer's thread. Writes that arrive during one flush share the next. */
export const threadScript = `
const { parentPort, receiveMessageOnPort, workerData: flags } = require("node:worker_threads");
const unitsPerTransaction = 512;
let database, writing, lockWaitMs, flushesLater;

// SQLite's own waiting backs off so far that a busy neighbour would starve this process.
function patiently(work) {
  for (const since = performance.now(); ; ) {
    if (Atomics.load(flags, ${flags.isExiting})) throw new Error("the process is exiting");
    try {
      return work();
    } catch (error) {
      const waitedMs = performance.now() - since;
      if (!${lockedPattern}.test(error.message) || waitedMs >= lockWaitMs) throw error;
      Atomics.wait(flags, ${flags.isExiting}, 0, 1 + Math.random() * Math.min(10, waitedMs / 20));
    }
  }
}

function perform(request) {
  if (request.type === "scrub") return patiently(writing.scrub);
  writing?.finish();
  database?.close();
  database = writing = undefined;
  if (request.type === "close") return;
  lockWaitMs = request.lockWaitMs;
  flushesLater = false;
  database = new (require(request.library).DatabaseSync)(request.path);
  patiently(() => database.exec(request.settings));
  writing = (${writingScript})(database);
}

function answer(requests) {
  if (requests[0].type !== "write") {
    perform(requests[0]);
    return [{}];
  }
  // The log is one file, so the next flush takes these pages with it.
  const flushLater = requests.every((request) => request.flushLater);
  if (flushLater !== flushesLater) database.exec("pragma synchronous = " + (flushLater ? "normal" : "full"));
  flushesLater = flushLater;
  const results = patiently(() => writing.write(requests.flatMap(({ units }) => units)));
  return requests.map(({ units }) => ({ results: results.splice(0, units.length) }));
}

parentPort.on("message", (first) => {
  const receive = () => receiveMessageOnPort(parentPort)?.message;
  for (let next = first; next; next ??= receive()) {
    const requests = [];
    let units = 0;
    do {
      requests.push(next);
      units += next.units?.length ?? Infinity;
      next = receive();
    } while (next?.type === "write" && units < unitsPerTransaction);
    Atomics.store(flags, ${flags.isBusy}, 1);
    try {
      if (!Atomics.load(flags, ${flags.isExiting})) parentPort.postMessage(answer(requests));
    } catch (error) {
      parentPort.postMessage(requests.map(() => ({ error: String(error.message) })));
    }
    Atomics.store(flags, ${flags.isBusy}, 0);
    Atomics.notify(flags, ${flags.isBusy});
  }
});`;
