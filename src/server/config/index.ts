import type { Principal } from "../../core/model/principal.ts";
import type { Tool } from "../../core/model/tool.ts";
import { silentLog } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import { readConfig } from "./file.ts";
import { localPrincipal, type RuntimeSettings, runtimeSettings, storeLocation } from "./runtime-settings.ts";
import { openSources } from "./sources.ts";

export interface LoadedConfig {
  tools: Tool[];
  /** For `createRuntime`, with `tools` among them. */
  options: RuntimeSettings;
  /** Knows those under `auth.principals`, and the local user. */
  principal(id: string): Principal | undefined;
  /** An SQLite path or a PostgreSQL URL. */
  store: string;
  close(): Promise<void>;
}

/** A config's tools under its rules, for commands that examine them. It opens no store, and so checks no pins. */
export async function loadConfig(file: string, log: Log = silentLog): Promise<LoadedConfig> {
  const config = await readConfig(file);
  const sources = await openSources(config, log, "all");
  const offers = sources.all.flatMap((source) => [...source.offers.values()]);
  for (const offer of offers) offer.inService = true;
  const served = new Map(offers.filter(({ isHidden }) => !isHidden).map((offer) => [offer.tool.name, offer]));
  const tools = [...served.values()].map(({ tool }) => tool);
  const principals = new Map(Object.entries({ [localPrincipal]: {}, ...config.settings.auth.principals }));
  return {
    tools,
    options: { ...runtimeSettings(config, sources, served), tools },
    principal: (id) => (principals.has(id) ? { id, ...principals.get(id) } : undefined),
    store: storeLocation(config),
    close: sources.close,
  };
}
