import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { DefinitionError } from "./errors.ts";

/**
 * The oldest version of each optional peer that works. package.json accepts any, since npm would otherwise refuse to
 * install this package beside an older one that the application uses for something else.
 */
const oldestPeers = {
  ai: "7.1.5",
  "@openai/agents": "0.20.0",
  "@langchain/core": "1.5.1",
  langchain: "1.6.7",
  pg: "8.11.0",
  "@temporalio/activity": "1.28.0",
  "@temporalio/client": "1.28.0",
  "@temporalio/worker": "1.28.0",
  "@temporalio/workflow": "1.28.0",
};

const fitting = new Set<string>();

/** Nothing where the package is missing, which its import reports, or where this code has been bundled with it. */
function installedVersion(name: string, from: string | undefined): string | undefined {
  const folders = from ? (createRequire(from).resolve.paths(name) ?? []) : [];
  const manifest = folders.map((folder) => join(folder, name, "package.json")).find(existsSync);
  return manifest && JSON.parse(readFileSync(manifest, "utf8")).version;
}

/** Throws if the copy of a peer that the file `from` would import is too old for `user`. */
export function checkPeer(user: string, name: keyof typeof oldestPeers, from: string = import.meta.url): void {
  if (fitting.has(name + from)) return;
  const [oldest, installed] = [oldestPeers[name], installedVersion(name, from)];
  if (installed && installed.localeCompare(oldest, "en", { numeric: true }) < 0) {
    throw new DefinitionError(
      `${user} needs ${name} ${oldest} or later, and ${installed} is installed: npm install ${name}@^${oldest}`,
    );
  }
  fitting.add(name + from);
}
