import { type AuthInfo, createMcpHandler, isLegacyRequest } from "@modelcontextprotocol/server";
import { isRecord } from "../../core/model/json.ts";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";
import { keepDigits, withLinesRewritten } from "../../sources/mcp/long-numbers.ts";
import type { Caller } from "../auth/caller.ts";
import type { Gateway, Visitor } from "./gateway.ts";
import { narrowFilter, resourceFilterOf, whileListening } from "./listening.ts";
import { checkingHeaders } from "./param-headers.ts";
import { type PlainCall, plainReply, startPlainCall } from "./plain-call.ts";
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
    identity: { id: onBehalfOf ?? principal, delegate: onBehalfOf && principal, signedInAt, client },
    speaksForUser: !onBehalfOf && client !== undefined && settings.elicitFrom.includes(client),
  };
}

function toolCalled(message: unknown): string | undefined {
  const name = isRecord(message) && message.method === "tools/call" && isRecord(message.params) && message.params.name;
  return typeof name === "string" ? name : undefined;
}

/** Streamable HTTP, in both protocol versions. */
export function createEndpoint(gateway: Gateway): Endpoint {
  const sessions = new Sessions(gateway);
  const handler = createMcpHandler(
    ({ authInfo, requestInfo }) => {
      const { visitor, tool, started } = (authInfo as AuthInfo).extra as {
        visitor: Visitor;
        tool?: string;
        started?: PlainCall;
      };
      const server = createServer(gateway, visitor, { started });
      return tool === undefined || !requestInfo?.headers.has("mcp-method")
        ? server
        : checkingHeaders(gateway, visitor, server, tool);
    },
    { bus: gateway.sources.events, logger: {} },
  );

  async function fetch(request: Request, caller: Caller): Promise<Response> {
    const visitor = visitorOf(gateway, caller);
    let parsedBody: unknown;
    try {
      if (request.method === "POST") parsedBody = JSON.parse(keepDigits(await request.text()));
    } catch {
      return rpcError(400, -32700, "Parse error: the body is not JSON.");
    }
    const started = startPlainCall(gateway, visitor, request, parsedBody);
    const plain = started && (await plainReply(started));
    if (plain) return plain;
    const response = await route(request, parsedBody, caller, visitor, started);
    return [parsedBody].flat().some(toolCalled) ? withLinesRewritten(response, unquoteMarkedNumbers) : response;
  }

  async function route(
    request: Request,
    parsedBody: unknown,
    caller: Caller,
    visitor: Visitor,
    started?: PlainCall,
  ): Promise<Response> {
    const sessionId = request.headers.get("mcp-session-id");
    const initializes = isRecord(parsedBody) && parsedBody.method === "initialize";
    if ((sessionId || initializes) && (await isLegacyRequest(request, parsedBody))) {
      return sessionId && !initializes
        ? sessions.continue(sessionId, request, parsedBody, visitor)
        : sessions.begin(request, parsedBody, visitor);
    }
    // The client's own token stops here: nothing below can forward what it never had.
    const authInfo: AuthInfo = {
      token: "",
      clientId: caller.client ?? "",
      scopes: [],
      extra: { visitor, tool: toolCalled(parsedBody), started },
    };
    const filter = resourceFilterOf(parsedBody);
    if (!filter) return handler.fetch(request, { parsedBody, authInfo });
    return whileListening(request, async (ended) => {
      await narrowFilter(gateway, visitor, filter, ended);
      return handler.fetch(request, { parsedBody, authInfo });
    });
  }

  async function close(drainMs: number): Promise<void> {
    await gateway.inProgress.drained(drainMs);
    await Promise.all([handler.close(), sessions.close()]);
  }

  return { fetch, close };
}
