import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** Builds the console as it is shipped, into a new folder. */
export function buildConsole(): string {
  const folder = mkdtempSync(join(tmpdir(), "console-"));
  execFileSync(
    process.execPath,
    ["node_modules/vite/bin/vite.js", "build", "--config", "console/vite.config.ts", "--outDir", folder],
    { cwd: fileURLToPath(new URL("../..", import.meta.url)), env: { ...process.env, NODE_ENV: "production" } },
  );
  return folder;
}

/** Once for the whole browser suite, since Vite refuses to build one project twice at a time. */
export function setup(project) {
  const folder = buildConsole();
  project.provide("consoleFolder", folder);
  return () => rmSync(folder, { recursive: true });
}
