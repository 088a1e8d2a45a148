import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Runs the command line in a process of its own. */
export function countersign(words: string[], nodeOptions: string[] = []) {
  const node = [...nodeOptions, "--conditions=countersign-source", "--import", "tsx", "src/cli/main.ts"];
  return spawnSync(process.execPath, [...node, ...words], {
    encoding: "utf8",
    env: { ...process.env, COUNTERSIGN_STORE: undefined },
  });
}

/** Writes files to a new folder, and gives a function from a name to its path. */
export function folderOf(files: Record<string, string | Buffer>) {
  const folder = mkdtempSync(join(tmpdir(), "countersign-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return (name: string) => join(folder, name);
}
