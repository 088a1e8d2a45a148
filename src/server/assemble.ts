import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Store } from "../core/model/store.ts";
import { say } from "../core/model/text/phrase.ts";
import { createRuntime } from "../index.ts";
import type { Runtime } from "../runtime/contract.ts";
import { internalsOf } from "../runtime/internals.ts";
import type { RuntimeOptions } from "../runtime/options.ts";
import { openWithSecrets } from "../runtime/secret.ts";
import { createDirectory, type Directory } from "./auth/directory.ts";
import { registerKeys } from "./auth/stored-keys.ts";
import { ChatApps } from "./chat/apps.ts";
import { Catalogue } from "./config/catalogue.ts";
import { checkNamesInRules } from "./config/check-names.ts";
import type { Config } from "./config/file.ts";
import type { McpSource } from "./config/mcp-source.ts";
import { prepareMessaging } from "./config/messaging.ts";
import { revisionOf } from "./config/revision.ts";
import { localPrincipal, runtimeSettings } from "./config/runtime-settings.ts";
import { closeServers, openSources, plannedOffers, type Sources, startWaitMs } from "./config/sources.ts";
import { noteUpstreams, recalledUpstreams, upstreamsOf, withdrawStranded } from "./config/stranded-calls.ts";
import { Connections } from "./connections/connections.ts";
import { causeOf, stackOf } from "./http/log.ts";
import type { Log } from "./http/options.ts";
import { CallWatch } from "./mcp/call-watch.ts";
import type { Gateway } from "./mcp/gateway.ts";
import { InProgress } from "./mcp/in-progress.ts";
import { Outboxes } from "./notify/outbox.ts";

export interface AssemblyOptions {
  config: Config;
  store: Store;
  log: Log;
  /** Whether an MCP server that can't be reached stops the start. */
  need: "all" | "available";
  /** Whether there is a local user, beside those under `auth`. */
  hasLocalUser: (config: Config) => boolean;
  /** Whoever serves this file serves the same upstreams. Two editor windows may fill it in from different variables. */
  isDeployment?: boolean;
  consoleUrl: () => string;
  whereToDecide: Gateway["whereToDecide"];
}

/** Checks its own part of a new config, and returns the step that puts it in force. That step must not throw. */
type Prepare = (config: Config, directory: Directory) => () => void;

export interface Assembly {
  runtime: Runtime;
  directory: Directory;
  gateway: Gateway;
  connections: Connections;
  start(): Promise<void>;
  /** Checks a config, and then swaps it in at once. If it throws, nothing has changed. One may run at a time. */
  reload(config: Config, prepare?: Prepare): Promise<void>;
  /** Waits for running calls, and only then ends the servers that run them. */
  close(): Promise<void>;
}

/** What one config makes. */
interface Loaded {
  config: Config;
  sources: Sources;
  directory: Directory;
  options: RuntimeOptions;
}

/** A call that has passed its checks may be just about to use a server that a reload has replaced. */
const handoverMs = 1000;

function readOnlyAtStart({ config: { settings }, sources }: Loaded): Record<string, unknown> {
  const { store, secret, leaseMs, retentionMs, limits, server } = settings;
  const { agents, workflows } = sources.hooks;
  const listening = { "server.host": server.host, "server.port": server.port, "server.drainMs": server.drainMs };
  return { store, secret, leaseMs, retentionMs, limits, ...listening, agents, workflows };
}

/** Makes a config's runtime. Mistakes in the config come to light before the store is touched. */
export async function assemble(assembly: AssemblyOptions): Promise<Assembly> {
  const { store, log, whereToDecide } = assembly;
  const firstSources = await openSources(assembly.config, log, assembly.need);
  const catalogue = new Catalogue(firstSources, log);

  function load(config: Config, sources: Sources): Loaded {
    const { settings } = config;
    const local = { [localPrincipal]: { roles: [settings.operatorRole ?? "operator"] } };
    const principals = { ...(assembly.hasLocalUser(config) && local), ...settings.auth.principals };
    const directory = createDirectory({
      store,
      auth: { ...settings.auth, principals },
      lookup: sources.hooks.principal,
    });
    for (const { message } of checkNamesInRules(config, sources)) log.warn({}, message);
    const options = { ...runtimeSettings(config, sources, catalogue.offers), store, principal: directory.principal };
    return { config, sources, directory, options: { ...options, revision: revisionOf(settings, sources) } };
  }

  try {
    const first = load(assembly.config, firstSources);
    let current = first;
    const runtime = createRuntime(first.options);
    const { kernel, prepareRules } = internalsOf(runtime);
    runtime.on("error", (error) =>
      log.error({ cause: causeOf(error), stack: stackOf(error) }, "background work or a tool failed"),
    );
    const outboxes = new Outboxes({ runtime, url: assembly.consoleUrl, log });
    const chatApps = new ChatApps({ runtime, url: assembly.consoleUrl, log });
    for (const step of prepareMessaging(first.config, outboxes, chatApps)) step();
    const connections = new Connections(kernel, () => current.sources, log);
    const retiring = new Set<McpSource>();
    let upstreams: string[] = [];
    const gateway: Gateway = {
      ...{ kernel, catalogue, log, whereToDecide },
      sources: first.sources,
      settings: first.config.settings.mcp,
      masks: first.config.settings.masks,
      watch: new CallWatch(kernel),
      inProgress: new InProgress(),
      readers: new Set(),
    };

    /** `dropped` names tools that were served until now. */
    async function withdrawUnwanted({ config, sources }: Loaded, dropped: readonly string[] = []): Promise<void> {
      await registerKeys(runtime, config.settings.auth.apiKeys, config.file);
      if (!config.file) return;
      const hidden = plannedOffers(sources).flatMap(({ isHidden, tool }) => (isHidden ? tool.name : []));
      for (const tool of new Set([...hidden, ...dropped])) {
        if (!catalogue.offers.has(tool) && !kernel.tools.get(tool))
          await kernel.withdraw({ tool }, say("tool_withdrawn"));
      }
      const recalled = assembly.isDeployment ? await recalledUpstreams(kernel, config.file) : [];
      const present = upstreamsOf(sources);
      await withdrawStranded(kernel, [...new Set([...recalled, ...upstreams])], present);
      upstreams = present;
      if (assembly.isDeployment) await noteUpstreams(kernel, config.file, present);
    }

    async function retire(server: McpSource): Promise<void> {
      retiring.add(server);
      await delay(handoverMs, undefined, { ref: false });
      await server.upstream.idle();
      await server.upstream.close();
      retiring.delete(server);
    }

    async function swap(next: Loaded, prepare: Prepare | undefined): Promise<void> {
      const { config, sources, directory, options } = next;
      const { settings } = config;
      const steps = [prepareRules(options), prepare?.(config, directory)];
      steps.push(...prepareMessaging(config, outboxes, chatApps));
      await catalogue.replace(kernel, sources, () => {
        for (const step of steps) step?.();
        Object.assign(gateway, { sources, settings: settings.mcp, masks: settings.masks });
        current = next;
      });
    }

    async function reload(config: Config, prepare?: Prepare): Promise<void> {
      const before = current.sources;
      const served = [...catalogue.offers.keys()];
      const sources = await openSources(config, log, "all", before);
      try {
        await swap(load(config, sources), prepare);
      } catch (error) {
        await closeServers(sources.servers.filter((server) => !before.servers.includes(server)));
        throw error;
      }
      for (const server of before.servers) if (!sources.servers.includes(server)) retire(server).catch(kernel.report);
      await withdrawUnwanted(current, served).catch(kernel.report);
      const [started, wanted] = [readOnlyAtStart(first), readOnlyAtStart(current)];
      const settings = Object.keys(started).filter((name) => !isDeepStrictEqual(started[name], wanted[name]));
      if (settings.length > 0)
        log.warn({ settings }, "these settings have changed, and take effect at the next restart");
      log.info({ revision: current.options.revision }, "the config was reloaded");
    }

    return {
      ...{ runtime, gateway, connections, reload },
      directory: first.directory,
      async start() {
        // Pins are kept in the store, and the runtime checks its agents against the tools as it starts.
        await openWithSecrets(first.options);
        await catalogue.attach(kernel);
        await withdrawUnwanted(first);
        first.sources.connectionHost.running = { kernel, consoleUrl: assembly.consoleUrl };
        await runtime.start();
        await Promise.race([connections.listTools(), delay(startWaitMs, undefined, { ref: false })]);
        if (first.config.file) log.info({ revision: first.options.revision }, "the config was loaded");
      },
      close: () =>
        runtime
          .close({ timeoutMs: first.config.settings.server.drainMs })
          .finally(() => closeServers([...current.sources.servers, ...retiring])),
    };
  } catch (error) {
    await firstSources.close();
    throw error;
  }
}
