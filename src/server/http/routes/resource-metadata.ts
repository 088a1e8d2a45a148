import type { Exchange } from "../service.ts";

const wellKnown = "/.well-known/oauth-protected-resource";

function authorizationServers({ service }: Exchange): string[] {
  return service.options.directory?.rules.issuers.filter(({ audience }) => audience).map(({ issuer }) => issuer) ?? [];
}

/** The WWW-Authenticate header of a 401, which leads an MCP client to where it can sign in. */
export function challengeFor(exchange: Exchange): string {
  const { service, request, path } = exchange;
  const fields = ['realm="countersign"'];
  if (request.headers.has("authorization")) fields.push('error="invalid_token"');
  if (authorizationServers(exchange).length > 0) {
    fields.push(`resource_metadata="${service.site.urlFor(request)}${wellKnown}${path === "/mcp" ? path : ""}"`);
  }
  return `Bearer ${fields.join(", ")}`;
}

/**
 * RFC 9728, both where it prescribes and under the base path, which may be all that a mounted handler is sent.
 * It lists no scopes: a client asks for every one that is listed, and an agent must not get the one that approves.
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
  return Response.json({
    resource: service.site.urlFor(request) + resource,
    authorization_servers: servers,
    bearer_methods_supported: ["header"],
    resource_name: "Countersign",
  });
}
