import { randomBytes, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, readFile, rm, writeFile } from "node:fs/promises";
import { StoreError } from "../../core/model/errors.ts";

export function secretPathOf(databasePath: string): string {
  return `${databasePath}.secret`;
}

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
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
