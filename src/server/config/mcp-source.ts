import { resolve } from "node:path";
import type { ServerEvent } from "@modelcontextprotocol/server";
import { digestOf } from "../../core/model/digest.ts";
import type { Awaitable, Json } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import { redactText } from "../../core/results/redact.ts";
import type { McpAddress } from "../../sources/mcp/connection.ts";
import { reconciles } from "../../sources/mcp/marks.ts";
import type { Relay } from "../../sources/mcp/relay.ts";
import { upstreamTool } from "../../sources/mcp/tool.ts";
import { type OfferedTool, Upstream } from "../../sources/mcp/upstream.ts";
import { type ConnectionHost, Connector } from "../connections/connector.ts";
import type { Log } from "../http/options.ts";
import { Expression } from "./cel.ts";
import { authenticatorFor, isSecretSetting } from "./credentials.ts";
import { ConfigError, type Place, suggest } from "./place.ts";
import type { McpSourceSettings } from "./settings.ts";
import { type Found, type Revision, Source } from "./source.ts";
import { unmatched, type Wrapping, wrappedFields, wrappingOf } from "./wrapped.ts";

export interface SourceContext {
  folder: string;
  connectionHost: ConnectionHost;
  log: Log;
  /** By call id, the clients that wait for calls which did not run at once. */
  relays: Map<string, Relay>;
  announce(event: ServerEvent): void;
}

const variableOf = { prompts: "name", resources: "uri" } as const;
export type Extra = keyof typeof variableOf;

function addressOf(settings: McpSourceSettings, folder: string): McpAddress {
  if ("url" in settings) return { url: settings.url, headers: settings.headers };
  const { command, args, env, cwd = "." } = settings;
  return { command, args, env, cwd: resolve(folder, cwd) };
}

/**
 * Names the very upstream: the same program in another folder, or with other variables, is another one. A config's
 * secrets are left out, so that rotating one strands no approval.
 */
function bindingOf(address: McpAddress, wrapping: Wrapping | undefined): string {
  const [where, given] =
    "url" in address ? [address.url, address.headers] : [[address.command, address.args, address.cwd], address.env];
  if (wrapping) return digestOf([where, wrapping.named, wrapping.name ?? null]);
  return digestOf([where, Object.fromEntries(Object.entries(given ?? {}).filter(([name]) => !isSecretSetting(name)))]);
}

function compileAccess(settings: McpSourceSettings, place: Place): Partial<Record<Extra, Expression>> {
  const allow: Partial<Record<Extra, Expression>> = {};
  for (const extra of ["prompts", "resources"] as const) {
    const access = settings[extra];
    if (typeof access !== "object" || access.allow === undefined) continue;
    allow[extra] = new Expression(access.allow, ["principal", variableOf[extra]], place.at(extra, "allow"));
  }
  return allow;
}

/** An MCP server under `sources`. Its offers follow its tool list. */
export class McpSource extends Source {
  declare settings: McpSourceSettings;
  readonly upstream: Upstream;
  readonly binding: string;
  /** Calls to the server wait until it is done. */
  onOffers: (() => Awaitable<void>) | undefined;
  /** Set while its rules have never fitted its tools. Nothing of it is served: a misspelt rule guards nothing. */
  mistake: ConfigError | undefined;
  readonly #context: SourceContext;
  readonly #address: McpAddress;
  readonly #wrapping: Wrapping | undefined;
  #allow: Partial<Record<Extra, Expression>>;
  #hasFitted = false;
  #listDigest: string | undefined;

  constructor(name: string, settings: McpSourceSettings, place: Place, context: SourceContext) {
    super(name, settings, place);
    this.#context = context;
    this.#allow = compileAccess(settings, place);
    const { log, announce, folder } = context;
    this.#address = addressOf(settings, folder);
    this.#wrapping = wrappingOf(settings);
    this.binding = bindingOf(this.#address, this.#wrapping);
    const { tenants = {}, principals = {} } = settings.credentials ?? {};
    if ("url" in settings && settings.oauth) {
      this.connector = new Connector(
        name,
        settings.oauth,
        { address: settings.url, isMcp: true },
        context.connectionHost,
      );
    }
    const { connector } = this;
    this.upstream = new Upstream(this.#address, {
      authenticate: authenticatorFor(settings, connector),
      onUnauthorized: connector?.onUnauthorized,
      listingSecrets: connector?.listingSecrets ?? (() => [...Object.values(tenants), ...Object.values(principals)][0]),
      connectTimeoutMs: settings.connectTimeoutMs,
      preferModern: settings.relay.some((kind) => kind !== "logging"),
      onTools: (tools) => this.#listed(tools),
      onListChanged: (list) => announce({ kind: `${list}_list_changed` }),
      onResourceUpdated: (uri) => announce({ kind: "resource_updated", uri }),
      onWarning: (message) => log.warn({ source: name }, redactText(message, { secrets: connector?.recentTokens })),
      onStderr: (line) => log.info({ source: name, stream: "stderr" }, redactText(line)),
    });
  }

  override revise(settings: McpSourceSettings, place: Place): Revision {
    const allow = compileAccess(settings, place);
    const { offers, apply } = super.revise(settings, place);
    return {
      offers,
      apply: () => {
        apply();
        this.#allow = allow;
        this.#hasFitted = this.offers.size > 0;
        this.#listDigest = undefined;
        this.mistake = undefined;
      },
    };
  }

  /** Whether it has never been reached, and could then serve a tool under this name. */
  mayYetOffer(name: string): boolean {
    const { upstream, settings } = this;
    if (upstream.isConnected || upstream.awaitsCaller || upstream.tools.size > 0) return false;
    return name.startsWith(settings.prefix) || Object.values(settings.tools).some((tool) => tool.name === name);
  }

  /** Whether the config lets anyone have its prompts, or its resources. */
  shares(extra: Extra): boolean {
    return !this.mistake && (this.settings[extra] ?? this.settings.unlisted === "serve") !== false;
  }

  /** With no `subject`, whether the principal may have any. A rule that errors denies. */
  permits(extra: Extra, principal: Principal, subject?: string): boolean {
    if (!this.shares(extra) || !this.admits(principal)) return false;
    const access = this.settings[extra];
    if (typeof access === "object" && access.roles?.every((role) => !principal.roles?.includes(role))) return false;
    try {
      return subject === undefined || (this.#allow[extra]?.holds({ principal, [variableOf[extra]]: subject }) ?? true);
    } catch {
      return false;
    }
  }

  async #listed(tools: OfferedTool[]): Promise<void> {
    const listDigest = digestOf(tools.map(({ digest }) => digest));
    if (listDigest !== this.#listDigest) this.#take(tools);
    this.#listDigest = listDigest;
    await this.onOffers?.();
  }

  #take(tools: OfferedTool[]): void {
    const { log } = this.#context;
    const { mistakes, unusable } = this.take(tools.map((tool) => this.#found(tool)));
    for (const reason of unusable) log.warn({ source: this.name }, `Left out. ${reason}`);
    const names = tools.map(({ definition }) => definition.name);
    for (const { isGlob, message } of this.#wrapping ? unmatched(this.#wrapping, names) : []) {
      if (isGlob) log.warn({ source: this.name }, message);
      else mistakes.push(new ConfigError(message));
    }
    for (const { definition } of this.settings.trustDeclarations ? tools : []) {
      const change = reconciles(definition);
      if (change === undefined || names.includes(change)) continue;
      const problem = `"${definition.name}" says that it reconciles "${change}", which the server lacks.`;
      log.warn({ source: this.name }, `${problem} ${suggest(change, names)}`);
    }
    this.#hasFitted ||= mistakes.length === 0;
    this.mistake = this.#hasFitted ? undefined : new ConfigError(mistakes.map(({ message }) => message).join("\n"));
    if (this.mistake) this.offers = new Map();
    // Before anything listens, the mistake stops the start and is reported there.
    if (this.onOffers) for (const { message } of mistakes) log.error({ source: this.name }, message);
  }

  #inService(name: string): OfferedTool | undefined {
    const { inService, mcp, pin } = this.offers.get(name) ?? {};
    return inService && mcp && pin ? { definition: mcp, digest: pin.digest } : undefined;
  }

  #found(offered: OfferedTool): Found {
    const { definition, digest } = offered;
    const { settings, binding } = this;
    const wrapping = this.#wrapping;
    const formatOneVersion = digestOf([
      digest,
      "url" in settings ? settings.url : [settings.command, ...settings.args],
    ]);
    return {
      id: definition.name,
      // Wrapped servers may share a store, and each may have a tool of this name.
      pin: { digest, definition: definition as Json, scope: wrapping && binding },
      isAuxiliary: settings.trustDeclarations && reconciles(definition) !== undefined,
      mcp: definition,
      make: (options, wantsData) =>
        upstreamTool(
          this.upstream,
          offered,
          {
            ...options,
            ...(wrapping && wrappedFields(wrapping, this.#address, definition.name)),
            formatOneVersion,
            binding,
            source: this.name,
          },
          {
            trustAnnotations: settings.trustAnnotations,
            trustDeclarations: settings.trustDeclarations,
            inService: (name) => this.#inService(name),
            result: wantsData ? "data" : "verbatim",
            relayed: settings.relay,
            relayOf: (callId) => this.#context.relays.get(callId),
          },
        ),
    };
  }
}
