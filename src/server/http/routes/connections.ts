import { ownerOf, type Principal } from "../../../core/model/principal.ts";
import type { Connections } from "../../connections/connections.ts";
import type { Connector } from "../../connections/connector.ts";
import { OAuthFailure } from "../../connections/oauth-client.ts";
import { admit } from "../admission.ts";
import { causeOf } from "../log.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { type BrowserPage, type Route, route } from "../route.ts";
import type { Exchange } from "../service.ts";
import type { ConnectResult } from "../wire.ts";

type Visit = { connections: Connections; connector: Connector; principal: Principal; query: URLSearchParams };
type Onward = ConnectResult | URL;

export const connectionRoutes: Route[] = [
  route(
    {
      name: "listConnections",
      method: "GET",
      path: "/api/connections",
      summary: "One's own accounts at the sources that need them.",
      reply: replies.connections,
    },
    async ({ service, visitor }) => ({ items: (await service.options.connections?.list(visitor.principal)) ?? [] }),
  ),
  route(
    {
      name: "removeConnection",
      method: "POST",
      path: "/api/connections/:source/remove",
      summary: "Forget and revoke one's own tokens for a source.",
      decides: true,
      reply: replies.acceptance,
    },
    async ({ service, visitor, params }) => {
      await service.options.connections?.remove(visitor.principal, params.source ?? "");
      return { accepted: true };
    },
  ),
];

/** The person at this browser. An agent's credential is not one: it could connect an account of its own choosing. */
async function personAt(exchange: Exchange): Promise<Principal | undefined> {
  try {
    const { caller, principal } = await admit(exchange);
    return caller.canApprove && caller.onBehalfOf === undefined ? principal : undefined;
  } catch (error) {
    if (error instanceof HttpProblem && error.details.code === "UNAUTHENTICATED") return undefined;
    throw error;
  }
}

async function begin({ connector, principal, query }: Visit): Promise<Onward> {
  return query.get("for") === ownerOf(principal) ? new URL(await connector.begin(principal)) : "other-user";
}

async function finish({ connections, connector, principal, query }: Visit): Promise<Onward> {
  return (await connections.finish(principal, connector, query)) ? "connected" : "stale";
}

function page(step: (visit: Visit) => Promise<Onward>): BrowserPage {
  return async (exchange, { source = "" }) => {
    const { service, request, url } = exchange;
    const { connections } = service.options;
    const principal = await personAt(exchange);
    const connector = principal && connections?.connector(principal, source);
    let onward: Onward = principal ? "unknown" : "signed-out";
    if (principal && connections && connector) {
      onward = await step({ connections, connector, principal, query: url.searchParams }).catch((error) => {
        service.log.warn({ source, principal: principal.id, cause: causeOf(error) }, "a user could not connect");
        return error instanceof OAuthFailure && error.answer === "access_denied" ? "denied" : "failed";
      });
    }
    const location =
      onward instanceof URL
        ? onward.href
        : `${service.site.urlFor(request)}/#/connections?${new URLSearchParams({ source, result: onward })}`;
    return new Response(null, { status: 303, headers: { location } });
  };
}

/** Each ends in a redirect: to the authorisation server, or to the console, which says what happened. */
export const connectionPages: [string, BrowserPage][] = [
  ["/auth/connect/:source", page(begin)],
  ["/auth/connect/:source/callback", page(finish)],
];
