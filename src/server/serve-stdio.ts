import type { Readable, Writable } from "node:stream";
import { DefinitionError } from "../core/model/errors.ts";
import type { Store } from "../core/model/store.ts";
import { assemble } from "./assemble.ts";
import type { Config } from "./config/file.ts";
import { localPrincipal } from "./config/runtime-settings.ts";
import type { Reloadable } from "./follow-config.ts";
import type { Log } from "./http/options.ts";
import { serveOnStdio } from "./mcp/stdio.ts";

export interface StdioOptions {
  config: Config;
  store: Store;
  /** As `--store` takes it. */
  location: string;
  /** The store is the user's default, which needs no `--store` and holds other servers' calls too. */
  isShared: boolean;
  /** The words that start this program in a terminal. */
  launcher: string[];
  log: Log;
  need: "all" | "available";
  principal: string;
  input: Readable;
  output: Writable;
}

function quoted(word: string): string {
  return /^[\w./:@+=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Serves a config to the one MCP client on these streams. `ended` resolves when it hangs up. */
export async function serveStdio(
  options: StdioOptions,
): Promise<Reloadable & { ended: Promise<void>; close(): Promise<void> }> {
  const { config, principal, location, isShared } = options;
  const program = options.launcher.map(quoted).join(" ");
  // A database's URL may hold its password.
  const storeOption = isShared ? "" : ` --store ${location.includes("://") ? "URL" : quoted(location)}`;
  const { port, drainMs } = config.settings.server;
  let { publicUrl } = config.settings.server;
  const assembly = await assemble({
    ...options,
    hasLocalUser: () => principal === localPrincipal,
    consoleUrl: () => publicUrl ?? `http://localhost:${port}`,
    whereToDecide: (id) =>
      `The user decides in their own terminal: \`${program} approvals approve ${id}${storeOption}\`, or \`reject\`.`,
  });
  try {
    await assembly.start();
    if (!(await assembly.gateway.kernel.principal(principal))) {
      throw new DefinitionError(`There is no principal "${principal}". Add it under auth.principals.`);
    }
  } catch (error) {
    await assembly.close();
    throw error;
  }
  const conversation = isShared ? `mcp:${assembly.gateway.sources.servers[0]?.binding}` : undefined;
  const connection = serveOnStdio(assembly.gateway, { identity: { id: principal }, conversation }, options);
  return {
    ended: connection.ended,
    reload: (next) =>
      assembly.reload(next, () => () => {
        ({ publicUrl } = next.settings.server);
      }),
    async close() {
      await assembly.gateway.inProgress.drained(drainMs);
      await connection.close();
      await assembly.close();
    },
  };
}
