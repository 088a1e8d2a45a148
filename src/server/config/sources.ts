import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { InMemoryServerEventBus } from "@modelcontextprotocol/server";
import { sha256 } from "../../core/model/digest.ts";
import { redactText } from "../../core/results/redact.ts";
import type { RuntimeOptions } from "../../runtime/options.ts";
import { reasonOf } from "../../sources/mcp/failures.ts";
import type { Relay } from "../../sources/mcp/relay.ts";
import type { ConnectionHost } from "../connections/connector.ts";
import type { Log } from "../http/options.ts";
import type { Config } from "./file.ts";
import { McpSource } from "./mcp-source.ts";
import { ConfigError, type Place, suggest } from "./place.ts";
import { openRestSource } from "./rest-source.ts";
import type { McpSourceSettings, SourceSettings } from "./settings.ts";
import { type Found, type Offer, type Revision, Source, type ToolSourceSettings } from "./source.ts";

/** What a module may export beside its tools, each as the option of `createRuntime` with that name. */
const hookNames = ["agents", "workflows", "policy", "credentials", "principal", "budgets", "known"] as const;
export type Hooks = Partial<Pick<RuntimeOptions, (typeof hookNames)[number] | "skills">>;

/** A module or document that a source is made from, as it was when it was read. */
interface SourceFile {
  digest: string;
  exports?: Record<string, unknown>;
}

export interface Sources {
  all: Source[];
  servers: McpSource[];
  hooks: Hooks;
  /** Changes to lists and resources, for MCP clients. */
  events: InMemoryServerEventBus;
  relays: Map<string, Relay>;
  connectionHost: ConnectionHost;
  /** By path. */
  files: Map<string, SourceFile>;
  /** New rules for sources that were kept from the previous config. */
  revisions: Map<Source, Revision>;
  close(): Promise<void>;
}

/** How long the start waits for MCP servers. A slower one joins when it is ready. */
export const startWaitMs = 5000;

async function moduleExports(
  path: string,
  file: SourceFile | undefined,
  hooks: Hooks,
  afresh: boolean,
): Promise<Found[]> {
  const { exportedTools, loadModule } = await import("../../sources/module/index.ts");
  const exports = file?.exports ?? (await loadModule(path, { afresh }));
  if (file) file.exports = exports;
  const given = hookNames.filter((name) => exports[name] !== undefined);
  for (const name of given) {
    const [known, value] = [hooks[name], exports[name]];
    const isList = name === "agents" || name === "workflows" || name === "budgets";
    if (isList ? !Array.isArray(value) : typeof value !== "function") {
      throw new Error(`Its export "${name}" must be ${isList ? "an array" : "a function"}, as for createRuntime().`);
    }
    if (known && !isList) throw new Error(`Another module also exports "${name}". Keep one.`);
    Object.assign(hooks, { [name]: isList ? [known ?? [], value].flat() : value });
  }
  const tools = exportedTools(exports);
  if (tools.length + given.length === 0) throw new Error("It exports no tools. Export what defineTool() returns.");
  const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) !== index);
  if (twice) throw new Error(`It exports two tools named "${twice.name}". Rename one.`);
  return tools.map((tool) => ({ id: tool.name, make: () => tool }));
}

function unreachable(server: McpSource, error: unknown): ConfigError {
  const { settings, place } = server;
  const { code } = error as NodeJS.ErrnoException;
  if (code !== "ENOENT" || !("command" in settings)) {
    return place.error(`Could not connect to the MCP server: ${redactText(reasonOf(error))}`);
  }
  const advice = /\s/.test(settings.command)
    ? 'Give the program alone, and each argument apart ("args" in a config).'
    : "Is it on the PATH?";
  return place.error(`Could not start "${settings.command}". ${advice}`);
}

/** All that an MCP server's connection, and the tools found on it, are made from. */
function connectionOf(settings: ToolSourceSettings): object {
  const rules = ["tools", "defaults", "prefix", "roles", "unlisted", "prompts", "resources"];
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !rules.includes(key)));
}

/**
 * With "all", a server that can't be reached is an error. With "available", it is logged and tried again. Sources
 * that `previous` has too are kept, with their connections, and are not changed until their `revisions` are applied.
 */
export async function openSources(
  config: Config,
  log: Log,
  need: "all" | "available",
  previous?: Sources,
): Promise<Sources> {
  const { settings, folder } = config;
  const events = previous?.events ?? new InMemoryServerEventBus();
  const relays = previous?.relays ?? new Map<string, Relay>();
  const connectionHost = previous?.connectionHost ?? {};
  const context = { folder, log, relays, connectionHost, announce: events.publish.bind(events) };
  const all: Source[] = [];
  const servers: McpSource[] = [];
  const opened: McpSource[] = [];
  const hooks: Hooks = {};
  const files = new Map<string, SourceFile>();
  const revisions = new Map<Source, Revision>();
  const skillFolders = new Map<string, string>();

  function openServer(name: string, entry: McpSourceSettings, place: Place): McpSource {
    const known = previous?.servers.find((server) => server.name === name);
    if (known && isDeepStrictEqual(connectionOf(known.settings), connectionOf(entry))) {
      if (!isDeepStrictEqual(known.settings, entry)) revisions.set(known, known.revise(entry, place));
      return known;
    }
    opened.push(new McpSource(name, entry, place, context));
    return opened.at(-1) as McpSource;
  }

  /** A file that can't be read is left for its loader to explain. */
  async function fileAt(path: string): Promise<SourceFile | undefined> {
    const digest = await readFile(path, "utf8").then(sha256, () => undefined);
    const known = files.get(path) ?? previous?.files.get(path);
    if (digest) files.set(path, known?.digest === digest ? known : { digest });
    return files.get(path);
  }

  async function open(name: string, entry: SourceSettings): Promise<void> {
    const place = config.place.at("sources", name);
    if ("skills" in entry) return void skillFolders.set(name, resolve(folder, entry.skills));
    if ("unlisted" in entry) {
      const server = openServer(name, entry, place);
      servers.push(server);
      return void all.push(server);
    }
    const path = resolve(folder, "openapi" in entry ? entry.openapi : entry.module);
    const file = await fileAt(path);
    const known = previous?.all.find((each) => each.name === name && isDeepStrictEqual(each.settings, entry));
    if (known && "openapi" in entry && file === previous?.files.get(path)) return void all.push(known);
    const openModule = async (): Promise<{ source: Source; found: Found[] }> => ({
      source: new Source(name, entry, place),
      found: await moduleExports(path, file, hooks, previous !== undefined),
    });
    const opening = "openapi" in entry ? openRestSource(name, entry, place, context) : openModule();
    const { source, found } = await opening.catch((error) => {
      throw place.at("openapi" in entry ? "openapi" : "module").blame(error);
    });
    const { mistakes } = source.take(found);
    if (mistakes.length > 0) throw new ConfigError(mistakes.map(({ message }) => message).join("\n"));
    all.push(source);
  }

  async function connect(server: McpSource): Promise<void> {
    await server.upstream.connect().catch((error) => {
      if (server.upstream.awaitsCaller)
        return log.warn({ source: server.name }, "Its tools are listed once a user connects.");
      if (need === "all") throw unreachable(server, error);
      log.error({ source: server.name }, `${unreachable(server, error).message} It will be tried again.`);
    });
  }

  try {
    for (const [name, entry] of Object.entries(settings.sources)) await open(name, entry);
    if (skillFolders.size > 0) {
      const { loadSkills } = await import("../../sources/skills/index.ts");
      hooks.skills = await loadSkills([...skillFolders.values()], {
        onProblem: ({ file, line, message }) => log.warn({ file, line }, message),
      }).catch((error: Error) => {
        const [name = ""] = [...skillFolders].find(([, path]) => error.message.includes(path)) ?? [];
        throw config.place.at("sources", name, "skills").blame(error);
      });
    }
    const connected = Promise.all(opened.map(connect));
    await (need === "all" ? connected : Promise.race([connected, delay(startWaitMs, undefined, { ref: false })]));
    for (const { mistake } of opened) if (mistake) throw mistake;
    checkNames({ all, hooks, revisions });
  } catch (error) {
    await closeServers(opened);
    throw error;
  }
  return { all, servers, hooks, events, relays, connectionHost, files, revisions, close: () => closeServers(servers) };
}

export async function closeServers(servers: readonly McpSource[]): Promise<void> {
  await Promise.all(servers.map(({ upstream }) => upstream.close()));
}

/** What the sources offer once their revisions are applied. */
export function plannedOffers({ all, revisions }: Pick<Sources, "all" | "revisions">): Offer[] {
  return all.flatMap((source) => revisions.get(source)?.offers ?? [...source.offers.values()]);
}

function checkNames(sources: Pick<Sources, "all" | "hooks" | "revisions">): void {
  const { skills } = sources.hooks;
  const builtIn = ["read_result", "search_tools", ...(skills?.tools.map(({ name }) => name) ?? [])];
  const owners = new Map(builtIn.map((name) => [name, "the gateway itself"]));
  const served = plannedOffers(sources).filter(({ isHidden }) => !isHidden);
  for (const { tool, source, place } of served) {
    const owner = owners.get(tool.name);
    if (owner)
      throw place.error(`"${tool.name}" is also a tool of ${owner}. Give the source a "prefix", or the tool a "name".`);
    owners.set(tool.name, `"${source.name}"`);
  }
  if (sources.all.some((source) => source instanceof McpSource && !source.upstream.isConnected)) return;
  for (const { tool, place } of served) {
    const missing = tool.requires?.find((name) => !owners.has(name));
    if (missing)
      throw place.at("requires").error(`No tool is served as "${missing}". ${suggest(missing, owners.keys())}`);
  }
}
