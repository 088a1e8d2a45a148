import { type AuthInfo, createMcpHandler, isLegacyRequest } from "@modelcontextprotocol/server";
import { isRecord } from "../../core/model/json.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway, Visitor } from "./gateway.ts";
import { narrowFilter, resourceFilterOf } from "./listening.ts";
import { quickCall } from "./quick-call.ts";
import { createServer } from "./server.ts";
import { rpcError, Sessions } from "./sessions.ts";

export interface Endpoint {
  /** The request has been authenticated, and its host, origin and size checked. */
  fetch(request: Request, caller: Caller): Promise<Response>;
  /** Lets requests in progress be answered, for at most this long, and then ends every stream. */
  close(drainMs: number): Promise<void>;
}

function visitorOf({ settings }: Gateway, { principal, onBehalfOf, signedInAt, client }: Caller): Visitor {
  return {
    identity: { id: onBehalfOf ?? principal, delegate: onBehalfOf && principal, signedInAt },
    speaksForUser: !onBehalfOf && client !== undefined && settings.elicitFrom.includes(client),
  };
}

/** Streamable HTTP, in both protocol versions. */
export function createEndpoint(gateway: Gateway): Endpoint {
  const sessions = new Sessions(gateway);
  const handler = createMcpHandler(({ authInfo }) => createServer(gateway, authInfo?.extra?.visitor as Visitor), {
    bus: gateway.sources.events,
    logger: {},
  });

  async function fetch(request: Request, caller: Caller): Promise<Response> {
    const visitor = visitorOf(gateway, caller);
    let parsedBody: unknown;
    try {
      if (request.method === "POST") parsedBody = await request.json();
    } catch {
      return rpcError(400, -32700, "Parse error: the body is not JSON.");
    }
    const quick = quickCall(gateway, visitor, request, parsedBody);
    if (quick) return quick;
    const sessionId = request.headers.get("mcp-session-id");
    const initializes = isRecord(parsedBody) && parsedBody.method === "initialize";
    if ((sessionId || initializes) && (await isLegacyRequest(request, parsedBody))) {
      return sessionId && !initializes
        ? sessions.continue(sessionId, request, parsedBody, visitor)
        : sessions.begin(request, parsedBody, visitor);
    }
    const filter = resourceFilterOf(parsedBody);
    if (filter) await narrowFilter(gateway, visitor, filter);
    // The client's own token stops here: nothing below can forward what it never had.
    const authInfo: AuthInfo = { token: "", clientId: caller.client ?? "", scopes: [], extra: { visitor } };
    return handler.fetch(request, { parsedBody, authInfo });
  }

  async function close(drainMs: number): Promise<void> {
    await gateway.inProgress.drained(drainMs);
    await Promise.all([handler.close(), sessions.close()]);
  }

  return { fetch, close };
}
