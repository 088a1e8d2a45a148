import { StoreError } from "../../core/model/errors.ts";
import type { Store } from "../../core/model/store.ts";
import type { Tool } from "../../core/model/tool.ts";
import { createRuntime } from "../../index.ts";
import { differsFromPin } from "../../sources/mcp/pins.ts";
import { ChatApps } from "../chat/apps.ts";
import { isLoopback } from "../http/loopback.ts";
import type { Log } from "../http/options.ts";
import { Site } from "../http/site.ts";
import { Outboxes } from "../notify/outbox.ts";
import { pinNameOf } from "./catalogue.ts";
import { checkNamesInRules } from "./check-names.ts";
import type { Config } from "./file.ts";
import { prepareMessaging } from "./messaging.ts";
import { revisionOf } from "./revision.ts";
import { runtimeSettings } from "./runtime-settings.ts";
import type { Offer } from "./source.ts";
import { openSources, plannedOffers } from "./sources.ts";

export interface Findings {
  tools: Tool[];
  revision: string;
  /** The server would start, but would not do what the config means. */
  problems: string[];
  warnings: string[];
}

/** Throws if the config would let anyone but this machine's user in with no credential. */
export function checkExposure({ settings: { server, auth }, place }: Config): void {
  if (auth.apiKeys.length + auth.issuers.length > 0) return;
  const advice =
    "This is beyond loopback, and can't be served without authentication. Add auth.apiKeys or auth.issuers.";
  if (!isLoopback(server.host)) throw place.at("server", "host").error(advice);
  if (new Site(server, "", false).exposed)
    throw place.at("server", server.publicUrl ? "publicUrl" : "allowedHosts").error(advice);
}

async function changedTools(store: Store, offers: readonly Offer[]): Promise<string[]> {
  const problems: string[] = [];
  await store.open();
  try {
    for (const offer of offers) {
      if (!offer.pin || !(await differsFromPin(store, pinNameOf(offer), offer.pin.digest))) continue;
      const advice = "Once the server has seen it, read `countersign tools diff`, then `tools accept`.";
      problems.push(
        offer.place.describe(`"${offer.id}" has changed since it was pinned, so it is out of service. ${advice}`),
      );
    }
  } finally {
    await store.close();
  }
  return problems;
}

/** Examines a config as a start would, and throws what would stop one. It only reads `store`, if there is one yet. */
export async function checkConfig(
  config: Config,
  store: { itself: Store; exists: boolean },
  log: Log,
): Promise<Findings> {
  checkExposure(config);
  const sources = await openSources(config, log, "all");
  await sources.close();
  const offers = plannedOffers(sources);
  const tools = offers.flatMap(({ isHidden, tool }) => (isHidden ? [] : tool));
  const options = { ...runtimeSettings(config, sources, new Map()), tools, store: store.itself };
  const runtime = createRuntime({ ...options, principal: () => undefined });
  const unsent = { runtime, url: () => "" };
  prepareMessaging(config, new Outboxes(unsent), new ChatApps(unsent));

  const names = checkNamesInRules(config, sources);
  const problems = names.flatMap(({ isMisspelt, message }) => (isMisspelt ? message : []));
  const warnings = names.flatMap(({ isMisspelt, message }) => (isMisspelt ? [] : message));
  for (const { connector, place } of sources.all) {
    await connector?.verify().catch((error: Error) => problems.push(place.at("oauth").describe(error.message)));
  }
  try {
    if (store.exists && offers.some(({ pin }) => pin)) problems.push(...(await changedTools(store.itself, offers)));
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    warnings.push(config.place.at("store").describe(`The tools were not compared with their pins. ${error.message}`));
  }
  return { tools, revision: revisionOf(config.settings, sources), problems, warnings };
}
