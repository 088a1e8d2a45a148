import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { access, chmod, constants, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { readText } from "../../sources/text-file.ts";

/** Claude Code keeps its history in the same file as its servers. */
const mostBytes = 64 * 1024 * 1024;

export function readSettings(file: string): Promise<string> {
  return readText(file, mostBytes);
}

function backupPath(file: string, number: number): string {
  return `${file}.countersign-backup${number === 1 ? "" : `-${number}`}`;
}

/** Oldest first. */
export function backupsOf(file: string): string[] {
  const found: string[] = [];
  while (existsSync(backupPath(file, found.length + 1))) found.push(backupPath(file, found.length + 1));
  return found;
}

/** Never replaces an earlier backup. Only the user can read it, since settings hold tokens. */
export async function backUp(file: string): Promise<string> {
  await access(file, constants.W_OK).catch(() => Promise.reject(new Error(`${file} is read-only. Make it writable.`)));
  const backup = backupPath(file, backupsOf(file).length + 1);
  await writeFile(backup, await readFile(file), { flag: "wx", mode: 0o600, flush: true });
  return backup;
}

/** Replaces the file in one step, through any link, keeping its mode and byte-order mark. It must still hold `before`. */
export async function saveSettings(file: string, before: string, after: string): Promise<void> {
  const target = await realpath(file);
  const draft = `${target}.${randomUUID()}`;
  const mark = (await readFile(target, "utf8")).startsWith("\uFEFF") ? "\uFEFF" : "";
  try {
    await writeFile(draft, mark + after, { flag: "wx", mode: 0o600, flush: true });
    await chmod(draft, (await stat(target)).mode);
    if ((await readSettings(target)) !== before)
      throw new Error(`${file} has just changed. Close the client, and try again.`);
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}
