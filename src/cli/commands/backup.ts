import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { postgresUrl, requireStoreFile, type StoreFlags, storeCommand } from "../open-store.ts";
import { printJson, printLines } from "../terminal.ts";

interface Flags extends StoreFlags {
  withSecret?: true;
}

async function backup(target: string, { store: path, withSecret, json }: Flags): Promise<void> {
  if (postgresUrl.test(path)) {
    throw new Error(
      "This command copies an SQLite store. Back PostgreSQL up with pg_dump, or by continuous archiving.",
    );
  }
  requireStoreFile(path);
  const { backUp } = await import("../../stores/sqlite/backup.ts");
  const { secretPathOf } = await import("../../stores/sqlite/secret.ts");
  const [secretFile, secretCopy] = [secretPathOf(path), secretPathOf(target)];
  const hasSecretFile = existsSync(secretFile);
  if (withSecret && !hasSecretFile)
    throw new Error(`There is no ${secretFile}: if this store's runtime is given its secret, leave out --with-secret.`);
  if (withSecret && existsSync(secretCopy))
    throw new Error(`${secretCopy} already exists. Give the name of a new file.`);

  await backUp(path, target);
  if (withSecret) await writeFile(secretCopy, await readFile(secretFile), { mode: 0o600, flag: "wx", flush: true });
  if (json) return printJson({ backup: target, secret: withSecret ? secretCopy : null });
  printLines([
    `Backed up to ${target}, which only you can read.`,
    withSecret
      ? `The secret is in ${secretCopy}. Whoever has both files is an operator of this store.`
      : `A restore also needs the secret${hasSecretFile ? ` in ${secretFile}` : ""}, which was not copied. Keep it in another place.`,
  ]);
}

export function register(program: Command): void {
  storeCommand(program, "backup", "copy an SQLite store to a new file that only you can read; safe while it runs")
    .argument("<file>", "where to write the copy")
    .option("--with-secret", "also copy the generated secret, to <file>.secret")
    .action(backup);
}
