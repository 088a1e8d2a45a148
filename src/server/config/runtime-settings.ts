import { resolve } from "node:path";
import type { RuntimeOptions } from "../../runtime/options.ts";
import { budgetsAndKnown } from "./budget-checks.ts";
import { moduleHeaders, secretsSent } from "./credentials.ts";
import type { Config } from "./file.ts";
import type { Offer } from "./source.ts";
import type { Sources } from "./sources.ts";

export type RuntimeSettings = Omit<RuntimeOptions, "store" | "principal">;

/** Who calls are made for on stdio, and on loopback while no authentication is configured. */
export const localPrincipal = "local";

export function storeLocation({ settings: { store }, folder, place }: Config): string {
  if (/^postgres(ql)?:\/\//i.test(store)) return store;
  if (store.includes("://")) throw place.at("store").error("Give the path of an SQLite file, or a postgres:// URL.");
  return resolve(folder, store);
}

function secretsOfEnvironment(): string[] | undefined {
  const { COUNTERSIGN_SECRET: current, COUNTERSIGN_PREVIOUS_SECRET: previous } = process.env;
  return current ? [current, ...(previous ? [previous] : [])] : undefined;
}

/** All but the tools. `offers` is by served name, and is read at each call. */
export function runtimeSettings(config: Config, sources: Sources, offers: ReadonlyMap<string, Offer>): RuntimeSettings {
  const { settings } = config;
  const { stage, approvalTtlMs, leaseMs, retentionMs, operatorRole, roleNames, masks, discovery, limits } = settings;
  const { principal: _lookup, credentials, ...hooks } = sources.hooks;
  const isRestricted = Object.values(settings.sources).some((source) => "roles" in source && source.roles);
  return {
    ...{ stage, approvalTtlMs, leaseMs, retentionMs, operatorRole, roleNames, masks, discovery, limits },
    ...hooks,
    ...budgetsAndKnown(config, sources),
    secret: settings.secret ?? secretsOfEnvironment(),
    expose: isRestricted ? ({ principal, tool }) => offers.get(tool)?.source.admits(principal) ?? true : undefined,
    async credentials(context) {
      const source = offers.get(context.tool)?.source.settings;
      if (!source || !("defaults" in source)) return credentials?.(context);
      const fromModule = "openapi" in source && moduleHeaders(source.headers, await credentials?.(context));
      const oauthToken = await offers.get(context.tool)?.source.connector?.tokenFor(context.principal);
      return { ...secretsSent(source, context.principal), ...fromModule, ...(oauthToken && { oauthToken }) };
    },
  };
}
