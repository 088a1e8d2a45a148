import { randomUUID } from "node:crypto";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import type { Gateway, Visitor } from "./gateway.ts";
import { Holdings } from "./holdings.ts";
import { createServer } from "./server.ts";

interface Session {
  transport: WebStandardStreamableHTTPServerTransport;
  owner: string;
  holder: string[];
}

const mostSessions = { all: 10_000, each: 256 };

export function rpcError(status: number, code: number, message: string): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status });
}

function ownerOf({ identity, speaksForUser }: Visitor): string {
  return JSON.stringify([identity.id, identity.delegate, identity.client, speaksForUser]);
}

/** The sessions of 2025 clients, which need one to be asked a question or told of a change. */
export class Sessions {
  readonly #gateway: Gateway;
  readonly #most: typeof mostSessions;
  readonly #open = new Map<string, Session>();
  /** Few clients end their sessions, so whoever has most makes room. */
  readonly #holdings = new Holdings();

  constructor(gateway: Gateway, most = mostSessions) {
    this.#gateway = gateway;
    this.#most = most;
  }

  async begin(request: Request, parsedBody: unknown, visitor: Visitor): Promise<Response> {
    const owner = ownerOf(visitor);
    const holder = await this.#holderOf(visitor);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => this.#add(id, { transport, owner, holder }),
      onsessionclosed: (id) => void this.#remove(id),
    });
    await createServer(this.#gateway, visitor, { subscribed: new Set() }).connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (!transport.sessionId) await transport.close();
    return response;
  }

  async continue(id: string, request: Request, parsedBody: unknown, visitor: Visitor): Promise<Response> {
    const session = this.#open.get(id);
    // Someone else's session is answered like one that never was.
    if (session?.owner !== ownerOf(visitor)) return rpcError(404, -32001, "Session not found");
    this.#holdings.use(id, session.holder);
    return session.transport.handleRequest(request, { parsedBody });
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.keys()].map((id) => this.#remove(id)?.transport.close()));
  }

  /** The tenant, the principal and the client. Principals with no tenant are not one tenant. */
  async #holderOf(visitor: Visitor): Promise<string[]> {
    const { id } = visitor.identity;
    // A session needs no directory, so one that fails only leaves the tenant unknown.
    const principal = await this.#gateway.kernel.principal(id).catch(() => undefined);
    return [principal?.tenant ? `tenant ${principal.tenant}` : `principal ${id}`, id, ownerOf(visitor)];
  }

  #add(id: string, session: Session): void {
    const own = this.#holdings.of(session.holder);
    const isFull = this.#open.size >= this.#most.all;
    const crowded = own && own.size >= this.#most.each ? own : isFull ? this.#holdings : undefined;
    const leaving = crowded?.firstToGo();
    if (leaving !== undefined)
      this.#remove(leaving)
        ?.transport.close()
        .catch(() => {});
    this.#open.set(id, session);
    this.#holdings.use(id, session.holder);
  }

  #remove(id: string): Session | undefined {
    const session = this.#open.get(id);
    this.#open.delete(id);
    if (session) this.#holdings.delete(id, session.holder);
    return session;
  }
}
