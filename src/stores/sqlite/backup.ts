import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { StoreError } from "../../core/model/errors.ts";
import { Connection } from "./connection.ts";
import { loadDatabaseClass } from "./library.ts";
import { formatOf } from "./migrations.ts";

/**
 * Copies a store, as of one moment, to a new file that only its owner can read. Others may write meanwhile.
 * The store is not migrated, so the copy can be used to go back to the release that wrote it.
 */
export async function backUp(path: string, target: string): Promise<void> {
  if (!existsSync(dirname(target))) throw new StoreError(`The folder ${dirname(target)} does not exist.`);
  if (existsSync(target)) throw new StoreError(`${target} already exists. Give the name of a new file.`);
  // Under another name until it is whole, so that an interrupted copy is never taken for a backup.
  const draft = `${target}.${randomUUID()}.partial`;
  const connection = new Connection(new (await loadDatabaseClass())(path));
  try {
    connection.script("pragma busy_timeout = 5000; pragma synchronous = full; pragma fullfsync = on");
    formatOf(connection, path);
    await writeFile(draft, "", { mode: 0o600, flag: "wx" });
    connection.change("vacuum into ?", [draft]);
    await rename(draft, target);
  } catch (cause) {
    if (cause instanceof StoreError) throw cause;
    throw new StoreError(`Cannot copy ${path} to ${target}: ${(cause as Error).message}.`, { cause });
  } finally {
    connection.close();
    await rm(draft, { force: true });
  }
}
