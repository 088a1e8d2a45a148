import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { Connection } from "./connection.ts";
import { loadDatabaseClass } from "./library.ts";

/** Gives unused paths in a folder that is deleted after the file's tests. */
export function scratchPaths(): (name?: string) => string {
  const folder = mkdtempSync(join(tmpdir(), "countersign-store-"));
  let count = 0;
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return (name = "store.db") => join(folder, `${++count} ${name}`);
}

/** Opens the file as another program would. */
export async function connectTo(path: string): Promise<Connection> {
  return new Connection(new (await loadDatabaseClass())(path));
}

export async function runSql(path: string, sql: string): Promise<void> {
  const connection = await connectTo(path);
  connection.script(sql);
  connection.close();
}
