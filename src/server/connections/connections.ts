import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { ownerOf, type Principal } from "../../core/model/principal.ts";
import type { McpSource } from "../config/mcp-source.ts";
import type { Sources } from "../config/sources.ts";
import { causeOf } from "../http/log.ts";
import type { Log } from "../http/options.ts";
import type { Connection } from "../http/wire.ts";
import type { Connector } from "./connector.ts";
import { type ConnectionFacts, connectionId, connectionKind } from "./tokens.ts";

const mostListed = 200;
/** How soon a node lists a protected server's tools after a user has connected at another node. */
const listingPollMs = 5000;

async function listWithAnyToken({ connector, upstream }: McpSource): Promise<void> {
  if (!connector || !upstream.awaitsCaller) return;
  for await (const secrets of connector.listingTokens()) {
    await upstream.connect(secrets).catch(() => {});
    if (!upstream.awaitsCaller) return;
  }
}

/** Users' own accounts at the sources that have `oauth`, as the HTTP routes see them. */
export class Connections {
  readonly #kernel: Kernel;
  readonly #sources: () => Sources;
  readonly #log: Log;

  /** `sources` is asked at each use, since a reload replaces them. */
  constructor(kernel: Kernel, sources: () => Sources, log: Log) {
    this.#kernel = kernel;
    this.#sources = sources;
    this.#log = log;
    kernel.every(listingPollMs, () => this.listTools());
  }

  /** Lists the tools of each protected MCP server that has been waiting for somebody's token. */
  async listTools(): Promise<void> {
    await Promise.allSettled(this.#sources().servers.map(listWithAnyToken));
  }

  /** Those that this user may connect to. */
  connectors(principal: Principal): Connector[] {
    return this.#sources().all.flatMap((source) => (source.admits(principal) && source.connector) || []);
  }

  connector(principal: Principal, source: string): Connector | undefined {
    return this.connectors(principal).find((connector) => connector.source === source);
  }

  async hasAny(principal: Principal): Promise<boolean> {
    return this.connectors(principal).length > 0 || (await this.#stored(principal)).size > 0;
  }

  /** With those whose source has since gone, so that the user can still remove them. */
  async list(principal: Principal): Promise<Connection[]> {
    const stored = await this.#stored(principal);
    const waiting = await this.#waiting(principal);
    const sources = new Set([...this.connectors(principal).map(({ source }) => source), ...stored.keys()]);
    return Promise.all(
      [...sources].map(async (source): Promise<Connection> => {
        const [connector, facts] = [this.connector(principal, source), stored.get(source)];
        const lacking = facts ? "expired" : "none";
        return {
          source,
          label: connector?.label ?? source,
          state: !connector ? "unused" : (await connector.isConnected(principal)) ? "connected" : lacking,
          scopes: facts?.scopes ?? [],
          connectedAt: facts && new Date(facts.connectedAt).toISOString(),
          connectUrl: connector?.linkFor(principal),
          waitingCalls: waiting.filter(({ connect }) => connect?.source === source).length,
        };
      }),
    );
  }

  /** Resolves false unless this user began that attempt. Calls that waited for the connection then go on. */
  async finish(principal: Principal, connector: Connector, query: URLSearchParams): Promise<boolean> {
    if (!(await connector.finish(principal, query))) return false;
    this.#log.info({ source: connector.source, principal: principal.id }, "a user connected their account");
    await this.listTools();
    const at = this.#kernel.clock.now();
    const waiting = (await this.#waiting(principal)).filter(({ connect }) => connect?.source === connector.source);
    // They would be looked at again within a minute anyway, so a failure here loses nothing.
    for (const { id } of waiting) {
      await this.#kernel.save([{ type: "wake", waker: { kind: "call", id }, at }]).catch(this.#kernel.report);
    }
    this.#kernel.poke();
    return true;
  }

  async remove(principal: Principal, source: string): Promise<void> {
    const fields = { source, principal: principal.id };
    const { store } = this.#kernel;
    const record = await store.record(connectionKind, connectionId(source, principal));
    if (!record) return;
    const connector = this.#sources().all.find(({ name }) => name === source)?.connector;
    const warn = (error: unknown): void =>
      this.#log.warn({ ...fields, cause: causeOf(error) }, "a removed connection's token could not be revoked");
    if (connector) await connector.disconnect(principal, warn);
    else await this.#kernel.save([{ type: "delete", kind: connectionKind, id: record.id, version: record.version }]);
    this.#log.info(fields, "a user removed their connection");
  }

  async #stored(principal: Principal): Promise<Map<string, ConnectionFacts>> {
    const query = { kind: connectionKind, owner: ownerOf(principal), limit: mostListed };
    return new Map(
      (await this.#kernel.store.findRecords<ConnectionFacts>(query)).map(({ body }) => [body.source, body]),
    );
  }

  #waiting(principal: Principal): Promise<Call[]> {
    return this.#kernel.store.findCalls({ owner: ownerOf(principal), states: ["ready"], limit: mostListed });
  }
}
