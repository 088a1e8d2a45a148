import { createRequire } from "node:module";
import { StoreError } from "../../core/model/errors.ts";
import type { DatabaseClass } from "./connection.ts";

/** Before 3.51.3, SQLite can lose a commit when two connections write and checkpoint at the same moment. */
export function keepsEveryCommit(version: string | undefined): boolean {
  return version !== undefined && version.localeCompare("3.51.3", "en", { numeric: true }) >= 0;
}

/** Node.js 20 has no `node:sqlite`, and some later releases have one that is too old. */
function builtIn(): unknown {
  return keepsEveryCommit(process.versions.sqlite) ? process.getBuiltinModule("node:sqlite") : undefined;
}

/** The packaged driver has the same interface as Node's own. */
export async function loadDatabaseClass(): Promise<DatabaseClass> {
  try {
    return ((builtIn() ?? (await import("@photostructure/sqlite"))) as { DatabaseSync: DatabaseClass }).DatabaseSync;
  } catch (cause) {
    throw new StoreError(
      `This Node.js has no SQLite 3.51.3 or later, and the package "@photostructure/sqlite" could not be loaded (${(cause as Error).message}). In a bundle, mark that package as external, and install it beside the bundle.`,
      { cause },
    );
  }
}

/** What another thread must `require` for the same library. */
export function libraryName(): string {
  // A CommonJS bundle has no `import.meta.url`.
  return builtIn() ? "node:sqlite" : createRequire(import.meta.url ?? __filename).resolve("@photostructure/sqlite");
}
