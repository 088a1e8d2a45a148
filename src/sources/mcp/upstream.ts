import { setTimeout as delay } from "node:timers/promises";
import type { Client, Tool as McpTool, ServerCapabilities } from "@modelcontextprotocol/client";
import { digestOf } from "../../core/model/digest.ts";
import { refuse } from "../../core/model/errors.ts";
import type { Awaitable } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Authenticate, Caller } from "../remote/caller.ts";
import { unreachable, wasNeverSent } from "../remote/refusals.ts";
import { Connection, type ListName, type McpAddress, readPages, withSecrets } from "./connection.ts";
import { breaksConnection, isUnauthorized, reasonOf } from "./failures.ts";
import { marksAmong } from "./marks.ts";
import { type Subscribe, WatchedResources } from "./watched-resources.ts";

type Secrets = Record<string, string>;

export interface UpstreamOptions {
  /** Callers with different answers get different sessions, or different child processes. */
  authenticate?: Authenticate;
  /** Somebody's own secrets, with which to list the tools of a server that turns the shared ones away. */
  listingSecrets?: () => Awaitable<Secrets | undefined>;
  /** The server answered a caller's own secrets with HTTP 401. It may throw a refusal that says what to do. */
  onUnauthorized?: (caller: Caller) => Awaitable<void>;
  /** For connecting and for each page of a list. Default 60,000. */
  connectTimeoutMs?: number;
  preferModern?: boolean;
  /** Given the tools after every listing. Calls wait until it is done. */
  onTools?: (tools: OfferedTool[]) => Awaitable<void>;
  onListChanged?: (list: Exclude<ListName, "tools">) => void;
  onResourceUpdated?: (uri: string) => void;
  onWarning?: (message: string) => void;
  onStderr?: (line: string) => void;
}

/** The parts of a tool's definition that reach a model or decide how it is governed, and their digest. */
export interface OfferedTool {
  definition: McpTool;
  digest: string;
}

const firstBackoffMs = 100;
const longestBackoffMs = 30_000;
/** A waiting call brings the next attempt forward, but no closer to the last than this. */
const longestCallBackoffMs = 1000;
/** A connection that lasted this long was no crash loop. */
const steadyMs = 10_000;
/** Not every server announces changes, and an announcement can be lost. */
const relistMs = 60_000;
const personalIdleMs = 10 * 60_000;
const mostPersonalConnections = 256;

function offered(tools: readonly McpTool[]): OfferedTool[] {
  const marksOf = marksAmong(tools);
  return tools.map((tool) => {
    const { name, title, description, inputSchema, outputSchema, annotations } = tool;
    const parts = { name, title, description, inputSchema, outputSchema, annotations, _meta: marksOf(tool) };
    const definition = JSON.parse(JSON.stringify(parts)) as McpTool;
    return { definition, digest: digestOf(definition) };
  });
}

/** Keeps one MCP server connected and its tool list fresh. It never sends a request twice. */
export class Upstream {
  /** As last seen. */
  tools: ReadonlyMap<string, OfferedTool> = new Map();
  capabilities: ServerCapabilities = {};
  /** The server admits nobody without their own token, and none is at hand. It is connected when a caller brings one. */
  awaitsCaller = false;
  readonly #address: McpAddress;
  readonly #options: UpstreamOptions;
  readonly #closing = new AbortController();
  readonly #personal = new Map<string, { opening: Promise<Connection>; open?: Connection }>();
  readonly #requests = new Set<Promise<unknown>>();
  readonly #watched = new WatchedResources();
  readonly #upkeep: NodeJS.Timeout;
  #main: Connection | undefined;
  /** Whose secrets the main connection has. One that has a person's only lists, and carries nobody's requests. */
  #signedIn: "shared" | "listing" | "caller" = "shared";
  #connecting: Promise<Connection> | undefined;
  #listing: Promise<void> | undefined;
  #listAgain = false;
  #failures = 0;
  #failedAt = 0;
  #retry: NodeJS.Timeout | undefined;

  constructor(address: McpAddress, options: UpstreamOptions = {}) {
    this.#address = address;
    this.#options = options;
    this.#upkeep = setInterval(() => this.#keepUp(), relistMs).unref();
  }

  get isConnected(): boolean {
    return this.#main !== undefined;
  }

  /** Resolves once connected and listed. After a failure it keeps trying in the background until closed. */
  async connect(callerSecrets?: Secrets): Promise<Connection> {
    if (this.#listing) await this.#listing;
    if (this.#main) return this.#main;
    // An attempt that is under way may fail for lack of the very secrets that this caller has.
    if (callerSecrets && (await this.#connecting?.catch(() => undefined))) return this.connect(callerSecrets);
    this.#connecting ??= this.#open(callerSecrets).finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  /** Runs one request on the caller's connection. If there is none to be had, it refuses: nothing was sent. */
  request<Result>(caller: Caller, send: (client: Client, isModern: boolean) => Promise<Result>): Promise<Result> {
    const answer = this.#request(caller, send).finally(() => this.#requests.delete(answer));
    this.#requests.add(answer);
    return answer;
  }

  /** Resolves when no request is open. */
  async idle(): Promise<void> {
    while (this.#requests.size > 0) await Promise.allSettled(this.#requests);
  }

  async #request<Result>(
    caller: Caller,
    send: (client: Client, isModern: boolean) => Promise<Result>,
  ): Promise<Result> {
    const given = await this.#options.authenticate?.(caller);
    const secrets = given && Object.keys(given).length > 0 ? given : undefined;
    let connection: Connection;
    try {
      connection = await this.connect(secrets);
      if (secrets) connection = await this.#personalConnection(secrets);
    } catch (cause) {
      if (!isUnauthorized(cause)) throw unreachable(cause);
      if (secrets) await this.#options.onUnauthorized?.(caller);
      throw refuse("FORBIDDEN", "The system behind this tool did not accept the credentials (HTTP 401).", { cause });
    }
    if (!secrets && this.#signedIn !== "shared") {
      throw refuse("FORBIDDEN", "The system behind this tool admits only users with their own credentials.");
    }
    if (connection.retired) throw unreachable(new Error("The connection closed before the request was sent."));
    try {
      return await connection.use((client) => send(client, connection.isModern));
    } catch (error) {
      if (breaksConnection(error)) this.#lose(connection, reasonOf(error));
      if (secrets && isUnauthorized(error)) await this.#options.onUnauthorized?.(caller);
      throw error;
    }
  }

  /** Has the server report changes to this resource until `until` aborts, across reconnections. */
  async watch(uri: string, principal: Principal, until?: AbortSignal): Promise<void> {
    if (!this.capabilities.resources?.subscribe || this.#signedIn !== "shared") return;
    const connection = this.#main ?? (await this.connect());
    await this.#watched.add(uri, principal, () => this.#subscribe(connection, uri), until);
  }

  warn = (message: string): void => this.#options.onWarning?.(message);

  async close(): Promise<void> {
    this.#closing.abort();
    clearInterval(this.#upkeep);
    clearTimeout(this.#retry);
    const connections = [this.#main, this.#connecting, ...[...this.#personal.values()].map(({ opening }) => opening)];
    this.#main = undefined;
    await Promise.allSettled(connections.map(async (connection) => (await connection)?.close()));
  }

  get #timeoutMs(): number {
    return this.#options.connectTimeoutMs ?? 60_000;
  }

  get #backoffMs(): number {
    return this.#failures === 0 ? 0 : Math.min(firstBackoffMs * 2 ** (this.#failures - 1), longestBackoffMs);
  }

  async #dial(address: McpAddress): Promise<Connection> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    const { preferModern = false, onStderr } = this.#options;
    const connection = await Connection.open(address, { timeoutMs: this.#timeoutMs, preferModern, signal, onStderr });
    if (preferModern && !connection.isModern)
      this.warn("It does not speak MCP 2026-07-28, so elicitation, sampling and roots are not relayed.");
    connection.client.onclose = () => this.#lose(connection, "It closed the connection.");
    return connection;
  }

  async #dialAndList(address: McpAddress): Promise<Connection> {
    const connection = await this.#dial(address);
    try {
      this.capabilities = connection.client.getServerCapabilities() ?? {};
      await this.#listen(connection);
      await this.#list(connection);
      if (connection.retired) throw new Error("It closed the connection.");
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async #signIn(callerSecrets: Secrets | undefined): Promise<Connection> {
    try {
      const connection = await this.#dialAndList(this.#address);
      this.#signedIn = "shared";
      return connection;
    } catch (error) {
      // A program that lacks its token just exits, so any failure but being out of reach may be for want of one.
      const secrets = wasNeverSent(error) ? undefined : (callerSecrets ?? (await this.#options.listingSecrets?.()));
      if (!secrets) throw error;
      const connection = await this.#dialAndList(withSecrets(this.#address, secrets));
      this.#signedIn = callerSecrets ? "caller" : "listing";
      return connection;
    }
  }

  async #open(callerSecrets: Secrets | undefined): Promise<Connection> {
    clearTimeout(this.#retry);
    const waitMs = this.#failedAt + Math.min(this.#backoffMs, longestCallBackoffMs) - Date.now();
    if (waitMs > 0) await delay(waitMs, undefined, { signal: this.#closing.signal });
    const connection = await this.#signIn(callerSecrets).catch((error) => {
      this.awaitsCaller = this.#options.authenticate !== undefined && isUnauthorized(error);
      if (!this.awaitsCaller) this.#scheduleRetry();
      throw error;
    });
    this.awaitsCaller = false;
    this.#main = connection;
    // A change announced during the first listing may have missed it.
    if (this.#listAgain) this.#relist();
    for (const list of ["prompts", "resources"] as const) {
      if (this.capabilities[list]) this.#options.onListChanged?.(list);
    }
    return connection;
  }

  #scheduleRetry(): void {
    if (this.#closing.signal.aborted) return;
    this.#failures += 1;
    this.#failedAt = Date.now();
    const retry = (): void => {
      this.connect().catch((error) => {
        if (!this.#closing.signal.aborted && !this.awaitsCaller) this.warn(`Could not reconnect: ${reasonOf(error)}`);
      });
    };
    clearTimeout(this.#retry);
    this.#retry = setTimeout(retry, this.#backoffMs * (1 + Math.random() / 4)).unref();
  }

  #lose(connection: Connection, reason: string): void {
    if (connection.retired) return;
    connection.retire();
    if (connection !== this.#main) {
      // A personal session that broke may mean a restart, with other definitions.
      if (this.#main) this.#relist();
      return;
    }
    this.#main = undefined;
    if (Date.now() - connection.openedAt > steadyMs) this.#failures = 0;
    this.warn(`Lost the connection, and will reconnect. ${reason}`);
    this.#scheduleRetry();
  }

  async #listen(connection: Connection): Promise<void> {
    const { client } = connection;
    const { onListChanged, onResourceUpdated } = this.#options;
    client.setNotificationHandler("notifications/tools/list_changed", () => this.#relist());
    client.setNotificationHandler("notifications/prompts/list_changed", () => onListChanged?.("prompts"));
    client.setNotificationHandler("notifications/resources/list_changed", () => onListChanged?.("resources"));
    client.setNotificationHandler("notifications/resources/updated", ({ params }) => onResourceUpdated?.(params.uri));
    await this.#watched.renew((uri) => this.#subscribe(connection, uri));
    const { tools, prompts, resources } = this.capabilities;
    const filter = {
      toolsListChanged: tools?.listChanged,
      promptsListChanged: prompts?.listChanged,
      resourcesListChanged: resources?.listChanged,
    };
    if (!connection.isModern || !Object.values(filter).includes(true)) return;
    try {
      const subscription = await client.listen(filter, { timeout: this.#timeoutMs });
      void subscription.closed.then(() => this.#lose(connection, "Its stream of changes ended."));
    } catch (error) {
      this.warn(`It would not announce changes, so its tools are listed once a minute: ${reasonOf(error)}`);
    }
  }

  async #subscribe({ client, isModern }: Connection, uri: string): ReturnType<Subscribe> {
    const options = { timeout: this.#timeoutMs };
    if (isModern) {
      const subscription = await client.listen({ resourceSubscriptions: [uri] }, options);
      return () => subscription.close();
    }
    await client.subscribeResource({ uri }, options);
    return () => client.unsubscribeResource({ uri }, options);
  }

  async #list({ client }: Connection): Promise<void> {
    this.#listAgain = false;
    const page = async (params: { cursor?: string }): Promise<{ items: McpTool[]; nextCursor?: string }> => {
      const { tools, nextCursor } = await client.request(
        { method: "tools/list", params },
        { timeout: this.#timeoutMs },
      );
      return { items: tools, nextCursor };
    };
    const tools = this.capabilities.tools ? offered(await readPages(page, ({ name }) => name, this.warn)) : [];
    this.tools = new Map(tools.map((tool) => [tool.definition.name, tool]));
    await this.#options.onTools?.(tools);
  }

  #relist(): void {
    this.#listAgain = true;
    const connection = this.#main;
    if (!connection || this.#listing) return;
    this.#listing = this.#list(connection)
      .catch((error) => this.#lose(connection, `Listing its tools failed: ${reasonOf(error)}`))
      .finally(() => {
        this.#listing = undefined;
        // The pause keeps a server that announces without end from holding up every call.
        if (this.#listAgain) setTimeout(() => this.#relist(), firstBackoffMs).unref();
      });
  }

  #keepUp(): void {
    if (this.#main && this.#signedIn === "caller") {
      // That caller may withdraw their token, so it is not kept. The next request lists the tools again.
      this.#main.retire();
      this.#main = undefined;
      this.awaitsCaller = true;
    }
    if (this.#main) this.#relist();
    for (const [key, { open }] of this.#personal) {
      if (!open || !(open.retired || (open.isIdle && Date.now() - open.usedAt > personalIdleMs))) continue;
      open.retire();
      this.#personal.delete(key);
    }
  }

  #personalConnection(secrets: Record<string, string>): Promise<Connection> {
    const key = digestOf(secrets);
    const known = this.#personal.get(key);
    this.#personal.delete(key);
    if (known && !known.open?.retired) {
      this.#personal.set(key, known);
      return known.opening;
    }
    if (this.#personal.size >= mostPersonalConnections) {
      const [oldestKey, oldest] = [...this.#personal].find(([, { open }]) => open?.isIdle) ?? [];
      if (oldestKey === undefined) throw new Error(`All ${mostPersonalConnections} personal connections are busy.`);
      oldest?.open?.retire();
      this.#personal.delete(oldestKey);
    }
    const entry: { opening: Promise<Connection>; open?: Connection } = {
      opening: this.#dial(withSecrets(this.#address, secrets)),
    };
    this.#personal.set(key, entry);
    entry.opening.then(
      (open) => Object.assign(entry, { open }),
      () => this.#personal.delete(key),
    );
    return entry.opening;
  }
}
