import type { IssuerRules } from "../../auth/settings.ts";
import type { Exchange } from "../service.ts";

const wellKnown = "/.well-known/oauth-protected-resource";

function authorizationServers({ service }: Exchange): IssuerRules[] {
  return service.options.directory?.rules.issuers.filter(({ audience }) => audience) ?? [];
}

function scopesOf(exchange: Exchange): string[] {
  return [...new Set(authorizationServers(exchange).flatMap(({ scopes }) => scopes))];
}

/** The WWW-Authenticate header of a 401, which leads an MCP client to where it can sign in. */
export function challengeFor(exchange: Exchange): string {
  const { service, request, path } = exchange;
  const fields = ['realm="countersign"'];
  if (request.headers.has("authorization")) fields.push('error="invalid_token"');
  if (authorizationServers(exchange).length > 0) {
    fields.push(`resource_metadata="${service.site.urlFor(request)}${wellKnown}${path === "/mcp" ? path : ""}"`);
  }
  const scopes = scopesOf(exchange);
  if (scopes.length > 0) fields.push(`scope="${scopes.join(" ")}"`);
  return `Bearer ${fields.join(", ")}`;
}

/**
 * RFC 9728, both where it prescribes and under the base path, which may be all that a mounted handler is sent.
 */
export function resourceMetadata(exchange: Exchange): Response | undefined {
  const { service, request, url } = exchange;
  const { basePath } = service.site;
  const servers = authorizationServers(exchange);
  const resource = ["", "/mcp"].find((each) =>
    [basePath + wellKnown + each, wellKnown + basePath + each].includes(url.pathname),
  );
  if (resource === undefined || servers.length === 0) return undefined;
  exchange.route = wellKnown;
  const scopes = scopesOf(exchange);
  return Response.json({
    resource: service.site.urlFor(request) + resource,
    authorization_servers: servers.map(({ issuer }) => issuer),
    scopes_supported: scopes.length > 0 ? scopes : undefined,
    bearer_methods_supported: ["header"],
    resource_name: "Countersign",
  });
}
