import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Config } from "./config/file.ts";
import { ConfigError } from "./config/place.ts";
import { causeOf } from "./http/log.ts";
import type { Log } from "./http/options.ts";

export interface Reloadable {
  /** Puts another config in force, or throws and changes nothing. */
  reload(config: Config): Promise<void>;
}

/** Files are polled, since a watch on one is lost when an editor or Kubernetes replaces it. */
const pollMs = 200;

async function stampOf(files: readonly string[]): Promise<string> {
  const stats = await Promise.all(files.map((file) => stat(file).catch(() => undefined)));
  return JSON.stringify(stats.map((each) => each && [each.ino, each.size, each.mtimeMs]));
}

function sourceFiles({ settings, folder }: Config): string[] {
  return Object.values(settings.sources).flatMap((source) => {
    if ("module" in source) return resolve(folder, source.module);
    return "openapi" in source ? resolve(folder, source.openapi) : [];
  });
}

/**
 * Starts a server on a config file, and reloads it at SIGHUP, or when the file or one of its modules or documents
 * changes. A config that is refused is logged, and the server goes on as it was.
 */
export async function followConfig<Server extends Reloadable & { close(): Promise<void> }>(
  file: string,
  log: Log,
  steps: { read(): Promise<Config>; start(config: Config): Promise<Server> },
): Promise<Server> {
  const stopping = new AbortController();
  let isAsked = false;
  const ask = (): void => {
    isAsked = true;
  };
  let others: string[] = [];
  let applied = "";
  const stamp = async (): Promise<string> => (await stampOf([file])) + (await stampOf(others));

  /** Each file is stamped before it is read, so that a change in between is noticed. */
  async function read(): Promise<Config> {
    const own = await stampOf([file]);
    try {
      const config = await steps.read();
      others = sourceFiles(config);
      return config;
    } finally {
      applied = own + (await stampOf(others));
    }
  }

  async function follow(server: Server): Promise<void> {
    let previous = applied;
    while (await delay(pollMs, true, { signal: stopping.signal, ref: false }).catch(() => false)) {
      const present = await stamp();
      // Half of a file may be valid, and lack a rule. So one that is still being written is left until it rests.
      const isAtRest = present === previous;
      previous = present;
      if (!isAtRest || (present === applied && !isAsked)) continue;
      isAsked = false;
      try {
        await server.reload(await read());
      } catch (error) {
        const cause = error instanceof ConfigError ? error.message : causeOf(error);
        log.error({ cause }, "the config was not reloaded, and the old rules stay in force");
      }
    }
  }

  // The handler stays while the server drains, when the default would end it in the middle of a call.
  process.on("SIGHUP", ask);
  const forget = (): void => void process.off("SIGHUP", ask);
  let server: Server;
  try {
    server = await steps.start(await read());
  } catch (error) {
    forget();
    throw error;
  }
  const following = follow(server);
  return {
    ...server,
    async close() {
      stopping.abort();
      await following;
      await server.close().finally(forget);
    },
  };
}
