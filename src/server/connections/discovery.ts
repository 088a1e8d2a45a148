import {
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
} from "@modelcontextprotocol/client";
import type { ServerMetadata } from "openid-client";
import { fetchUpstream } from "../../sources/remote/http-client.ts";
import { isLoopback } from "../http/loopback.ts";
import type { OAuthSettings } from "./settings.ts";

/** Where a source's users are sent, and what is asked for there. */
export interface Authority {
  metadata: ServerMetadata;
  resource: string | undefined;
  scopes: string[];
}

export const requestMs = 8000;
const mostBytes = 1024 * 1024;

export function fetchBriefly(url: string | URL, init?: RequestInit): Promise<Response> {
  return fetchUpstream(url, { ...init, redirect: "manual", signal: AbortSignal.timeout(requestMs) }, mostBytes);
}

/** An address that `from` gave. A server elsewhere must not be able to point the gateway at this machine. */
function checked(address: string | URL, from: string): URL {
  const [url, source] = [new URL(address), new URL(from)];
  const isLocal = isLoopback(url.hostname);
  const isAllowed = isLocal ? isLoopback(source.hostname) && /^https?:$/.test(url.protocol) : url.protocol === "https:";
  if (isAllowed) return url;
  throw new Error(`${source.origin} names ${url.origin}, which is ${isLocal ? "on this machine" : "not https"}.`);
}

/** What a protected MCP server says of itself (RFC 9728). */
async function askServer(url: string): Promise<{ issuer?: string; resource: string; scopes?: string[] }> {
  const challenge = await fetchBriefly(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await challenge.body?.cancel();
  const { resourceMetadataUrl: named, scope } = extractWWWAuthenticateParams(challenge);
  const resourceMetadataUrl = named && (named.origin === new URL(url).origin ? named : checked(named, url));
  const facts = await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, fetchBriefly);
  // Otherwise one server could collect tokens that are meant for another.
  if (!checkResourceAllowed({ requestedResource: url, configuredResource: facts.resource })) {
    throw new Error(`The server's metadata is about ${facts.resource}, which is another address.`);
  }
  const [issuer] = facts.authorization_servers ?? [];
  return { issuer, resource: facts.resource, scopes: scope?.split(" ") ?? facts.scopes_supported };
}

async function metadataOf(issuer: string): Promise<ServerMetadata> {
  const metadata = (await discoverAuthorizationServerMetadata(issuer, { fetchFn: fetchBriefly })) as
    | ServerMetadata
    | undefined;
  if (!metadata) throw new Error(`${issuer} publishes no OAuth metadata. Give "authorizationUrl" and "tokenUrl".`);
  if (metadata.code_challenge_methods_supported?.includes("S256") === false) {
    throw new Error(`${issuer} does not support PKCE with S256.`);
  }
  for (const use of ["authorization", "token", "revocation", "registration"] as const) {
    const endpoint = metadata[`${use}_endpoint`];
    if (endpoint) checked(endpoint, issuer);
  }
  return metadata;
}

/** `mcpUrl` is the source's address, if it is an MCP server. What the config says comes before what is discovered. */
export async function discover(settings: OAuthSettings, mcpUrl: string | undefined): Promise<Authority> {
  const { issuer, authorizationUrl, tokenUrl, revocationUrl } = settings;
  const isNamed = (issuer ?? tokenUrl) !== undefined;
  const said = !mcpUrl
    ? undefined
    : await askServer(mcpUrl).catch((error: Error) => {
        if (!isNamed) throw new Error(`Its OAuth metadata could not be read. ${error.message} Give "issuer".`);
      });
  let metadata: ServerMetadata;
  if (tokenUrl) {
    const endpoints = { authorization_endpoint: authorizationUrl, token_endpoint: tokenUrl };
    metadata = { issuer: issuer ?? tokenUrl, ...endpoints };
  } else if (issuer) metadata = await metadataOf(issuer);
  else if (said?.issuer && mcpUrl && checked(said.issuer, mcpUrl)) metadata = await metadataOf(said.issuer);
  else throw new Error('Its metadata names no authorisation server. Give "issuer".');
  const offline = metadata.scopes_supported?.filter((scope) => scope === "offline_access") ?? [];
  return {
    metadata: { ...metadata, ...(revocationUrl && { revocation_endpoint: revocationUrl }) },
    resource: (settings.resource ?? said?.resource ?? mcpUrl?.replace(/[?#].*/, "")) || undefined,
    scopes: [...new Set([...(settings.scopes ?? said?.scopes ?? []), ...offline])],
  };
}
