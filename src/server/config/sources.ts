import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { InMemoryServerEventBus } from "@modelcontextprotocol/server";
import { digestOf } from "../../core/model/digest.ts";
import { redactText } from "../../core/results/redact.ts";
import type { RuntimeOptions } from "../../runtime/options.ts";
import { reasonOf } from "../../sources/mcp/failures.ts";
import type { Relay } from "../../sources/mcp/relay.ts";
import { readDocument } from "../../sources/openapi/document.ts";
import { describeOperation, operationsOf } from "../../sources/openapi/operation.ts";
import { baseUrlOf, operationTool } from "../../sources/openapi/tool.ts";
import { mergeHeaders } from "../../sources/remote/caller.ts";
import type { Log } from "../http/options.ts";
import { authenticatorFor } from "./credentials.ts";
import type { Config } from "./file.ts";
import { McpSource } from "./mcp-source.ts";
import { ConfigError, suggest } from "./place.ts";
import type { SourceSettings } from "./settings.ts";
import { type Found, Source } from "./source.ts";

/** What a module may export beside its tools, each as the option of `createRuntime` with that name. */
const hookNames = ["agents", "workflows", "policy", "credentials", "principal"] as const;
export type Hooks = Partial<Pick<RuntimeOptions, (typeof hookNames)[number] | "skills">>;

export interface Sources {
  all: Source[];
  servers: McpSource[];
  hooks: Hooks;
  /** Changes to lists and resources, for MCP clients. */
  events: InMemoryServerEventBus;
  relays: Map<string, Relay>;
  close(): Promise<void>;
}

/** How long the start waits for MCP servers. A slower one joins when it is ready. */
const startWaitMs = 5000;

async function operations(
  source: Source,
  settings: Extract<SourceSettings, { openapi: string }>,
  folder: string,
): Promise<Found[]> {
  const document = await readDocument(resolve(folder, settings.openapi));
  const located = operationsOf(document);
  const headers = mergeHeaders(settings.headers);
  const api = { baseUrl: baseUrlOf(document, settings.baseUrl), headers, authenticate: authenticatorFor(settings) };
  if (Object.keys(settings.tools).length === 0) {
    throw source.place.error(`List the operations to serve under "tools". ${suggest("", located.keys())}`);
  }
  return Object.keys(settings.tools).map((id) => {
    const place = source.place.at("tools", id);
    const where = located.get(id);
    if (!where) throw place.error(`The document has no operation "${id}". ${suggest(id, located.keys())}`);
    try {
      const operation = describeOperation(document, id, where, Object.keys(headers));
      const definition = JSON.parse(JSON.stringify(operation));
      return {
        id,
        pin: { digest: digestOf(definition), definition },
        make: (options) => operationTool(api, operation, options),
      };
    } catch (error) {
      throw place.blame(error);
    }
  });
}

async function moduleExports(file: string, hooks: Hooks): Promise<Found[]> {
  const { exportedTools, loadModule } = await import("../../sources/module/index.ts");
  const exports = await loadModule(file);
  const given = hookNames.filter((name) => exports[name] !== undefined);
  for (const name of given) {
    const [known, value] = [hooks[name], exports[name]];
    const isList = name === "agents" || name === "workflows";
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

/** With "all", a server that can't be reached is an error. With "available", it is logged and tried again. */
export async function openSources(config: Config, log: Log, need: "all" | "available"): Promise<Sources> {
  const { settings, folder } = config;
  const events = new InMemoryServerEventBus();
  const relays = new Map<string, Relay>();
  const context = { folder, log, relays, announce: events.publish.bind(events) };
  const all: Source[] = [];
  const servers: McpSource[] = [];
  const hooks: Hooks = {};
  const skillFolders = new Map<string, string>();
  const close = async (): Promise<void> => void (await Promise.all(servers.map(({ upstream }) => upstream.close())));

  async function open(name: string, entry: SourceSettings): Promise<void> {
    const place = config.place.at("sources", name);
    if ("skills" in entry) return void skillFolders.set(name, resolve(folder, entry.skills));
    if ("unlisted" in entry) {
      const server = new McpSource(name, entry, place, context);
      servers.push(server);
      return void all.push(server);
    }
    const source = new Source(name, entry, place);
    const finding =
      "openapi" in entry ? operations(source, entry, folder) : moduleExports(resolve(folder, entry.module), hooks);
    const found = await finding.catch((error) => {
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
    const connected = Promise.all(servers.map(connect));
    await (need === "all" ? connected : Promise.race([connected, delay(startWaitMs, undefined, { ref: false })]));
    for (const { mistake } of servers) if (mistake) throw mistake;
    checkNames(all, hooks);
  } catch (error) {
    await close();
    throw error;
  }
  return { all, servers, hooks, events, relays, close };
}

function checkNames(sources: readonly Source[], { skills }: Hooks): void {
  const builtIn = ["read_result", "search_tools", ...(skills?.tools.map(({ name }) => name) ?? [])];
  const owners = new Map(builtIn.map((name) => [name, "the gateway itself"]));
  const served = sources.flatMap((source) => [...source.offers.values()].filter(({ isHidden }) => !isHidden));
  for (const { tool, source, place } of served) {
    const owner = owners.get(tool.name);
    if (owner)
      throw place.error(`"${tool.name}" is also a tool of ${owner}. Give the source a "prefix", or the tool a "name".`);
    owners.set(tool.name, `"${source.name}"`);
  }
  if (sources.some((source) => source instanceof McpSource && !source.upstream.isConnected)) return;
  for (const { tool, place } of served) {
    const missing = tool.requires?.find((name) => !owners.has(name));
    if (missing)
      throw place.at("requires").error(`No tool is served as "${missing}". ${suggest(missing, owners.keys())}`);
  }
}
