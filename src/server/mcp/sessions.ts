import { randomUUID } from "node:crypto";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import type { Gateway, Visitor } from "./gateway.ts";
import { createServer } from "./server.ts";

interface Session {
  transport: WebStandardStreamableHTTPServerTransport;
  owner: string;
}

const mostSessions = 10_000;
const mostSessionsEach = 256;

export function rpcError(status: number, code: number, message: string): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status });
}

function ownerOf({ identity, speaksForUser }: Visitor): string {
  return JSON.stringify([identity.id, identity.delegate, identity.client, speaksForUser]);
}

/** The sessions of 2025 clients, which need one to be asked a question or told of a change. */
export class Sessions {
  readonly #gateway: Gateway;
  /** Least recently used first. Few clients end their sessions, so the oldest make room. */
  readonly #open = new Map<string, Session>();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  async begin(request: Request, parsedBody: unknown, visitor: Visitor): Promise<Response> {
    const owner = ownerOf(visitor);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => this.#add(id, { transport, owner }),
      onsessionclosed: (id) => void this.#open.delete(id),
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
    this.#open.delete(id);
    this.#open.set(id, session);
    return session.transport.handleRequest(request, { parsedBody });
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#open.values()].map(({ transport }) => transport.close()));
    this.#open.clear();
  }

  #add(id: string, session: Session): void {
    const all = [...this.#open];
    const own = all.filter(([, { owner }]) => owner === session.owner);
    const [oldest] = own.length >= mostSessionsEach ? own : all.length >= mostSessions ? all : [];
    if (oldest) {
      this.#open.delete(oldest[0]);
      oldest[1].transport.close().catch(() => {});
    }
    this.#open.set(id, session);
  }
}
