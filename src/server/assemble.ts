import type { Store } from "../core/model/store.ts";
import { createRuntime } from "../index.ts";
import type { Runtime } from "../runtime/contract.ts";
import { kernelOf } from "../runtime/internals.ts";
import { createDirectory, type Directory } from "./auth/directory.ts";
import { Catalogue } from "./config/catalogue.ts";
import type { Config } from "./config/file.ts";
import { localPrincipal, runtimeSettings } from "./config/runtime-settings.ts";
import { openSources } from "./config/sources.ts";
import { causeOf } from "./http/log.ts";
import type { Log } from "./http/options.ts";
import { CallWatch } from "./mcp/call-watch.ts";
import type { Gateway } from "./mcp/gateway.ts";
import { InProgress } from "./mcp/in-progress.ts";
import { notify } from "./notify/outbox.ts";

export interface AssemblyOptions {
  config: Config;
  store: Store;
  log: Log;
  /** Whether an MCP server that can't be reached stops the start. */
  need: "all" | "available";
  /** Whether there is a local user, beside those under `auth`. */
  hasLocalUser: boolean;
  consoleUrl: () => string;
  whereToDecide: Gateway["whereToDecide"];
}

export interface Assembly {
  runtime: Runtime;
  directory: Directory;
  gateway: Gateway;
  start(): Promise<void>;
  /** Waits for running calls, and only then ends the servers that run them. */
  close(): Promise<void>;
}

/** Makes a config's runtime. Mistakes in the config come to light before the store is touched. */
export async function assemble(options: AssemblyOptions): Promise<Assembly> {
  const { config, store, log, whereToDecide } = options;
  const { settings } = config;
  const sources = await openSources(config, log, options.need);
  try {
    const local = { [localPrincipal]: { roles: [settings.operatorRole ?? "operator"] } };
    const principals = { ...(options.hasLocalUser && local), ...settings.auth.principals };
    const directory = createDirectory({
      store,
      auth: { ...settings.auth, principals },
      lookup: sources.hooks.principal,
    });
    const catalogue = new Catalogue(sources, log);
    const runtime = createRuntime({
      ...runtimeSettings(config, sources, catalogue.offers),
      store,
      principal: directory.principal,
    });
    runtime.on("error", (error) => log.error({ cause: causeOf(error) }, "background work failed"));
    notify({ runtime, channels: settings.notify, url: options.consoleUrl, log });
    const kernel = kernelOf(runtime);
    const gateway: Gateway = {
      ...{ kernel, sources, catalogue, log, whereToDecide },
      settings: settings.mcp,
      masks: settings.masks,
      watch: new CallWatch(kernel),
      inProgress: new InProgress(),
      readers: new Set(),
    };
    return {
      runtime,
      directory,
      gateway,
      async start() {
        // Pins are kept in the store, and the runtime checks its agents against the tools as it starts.
        await store.open();
        await catalogue.attach(kernel);
        await runtime.start();
      },
      close: () => runtime.close({ timeoutMs: settings.server.drainMs }).finally(sources.close),
    };
  } catch (error) {
    await sources.close();
    throw error;
  }
}
