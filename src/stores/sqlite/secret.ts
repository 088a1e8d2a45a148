import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { link, readFile, rm, writeFile } from "node:fs/promises";
import { StoreError } from "../../core/model/errors.ts";
import { dataKeyKind, missingSecretMessage } from "../../core/model/store-secret.ts";
import { Connection, patiently } from "./connection.ts";
import { loadDatabaseClass } from "./library.ts";
import { formatOf } from "./migrations.ts";

export function secretPathOf(databasePath: string): string {
  return `${databasePath}.secret`;
}

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** Every start leaves a data key. A format 1 store has none, and shows its use by its calls or checkpoints. */
const signOfUse = `select 1 where exists (select 1 from countersign_records where kind = ?)
  or exists (select 1 from countersign_calls) or exists (select 1 from countersign_checkpoints)`;

/** It does not migrate, so a store that is refused is left as it was. */
async function wasUsed(databasePath: string, lockWaitMs: number): Promise<boolean> {
  if (!statSync(databasePath, { throwIfNoEntry: false })?.isFile()) return false;
  const connection = new Connection(new (await loadDatabaseClass())(databasePath));
  try {
    return await patiently(
      () => formatOf(connection, databasePath) > 0 && connection.select(signOfUse, [dataKeyKind]).length > 0,
      lockWaitMs,
    );
  } finally {
    connection.close();
  }
}

/** Throws if the store has been used and has no secret file: a new secret would not be the one that it was used with. */
export async function checkSecretNotMissing(databasePath: string, lockWaitMs: number): Promise<void> {
  const path = secretPathOf(databasePath);
  // A first start that races this one makes the file before it uses the store, so look for the file again.
  if (existsSync(path) || !(await wasUsed(databasePath, lockWaitMs)) || existsSync(path)) return;
  throw new StoreError(missingSecretMessage(path));
}

/** Linking a finished file into place means that racing processes agree on one secret, and none reads half of it. */
async function createSecretFile(path: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await writeFile(draft, `${newSecret()}\n`, { mode: 0o600, flush: true });
    await link(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    await rm(draft, { force: true });
  }
}

export async function readOrCreateSecret(path: string): Promise<string> {
  let secret: string;
  try {
    if (!existsSync(path)) await createSecretFile(path);
    secret = (await readFile(path, "utf8")).trim();
  } catch (cause) {
    throw new StoreError(`Cannot use the secret file ${path}: ${(cause as Error).message}`, { cause });
  }
  if (secret === "") throw new StoreError(`The secret file ${path} is empty. Restore it from a backup.`);
  return secret;
}
