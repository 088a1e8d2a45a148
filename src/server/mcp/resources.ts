import {
  type InputRequiredResult,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  type ResourceTemplateType,
  UriTemplate,
} from "@modelcontextprotocol/server";
import type { Principal } from "../../core/model/principal.ts";
import type { McpSource } from "../config/mcp-source.ts";
import { type Exchange, type Gateway, principalOf } from "./gateway.ts";
import { fetchText, listFrom, type Passage, passagesTo } from "./passed-requests.ts";

export const mostSubscriptions = 256;

/** A rule such as `uri.startsWith(…)` sees the address as written, and the server would resolve its dot segments. */
const dotSegment = /(^|[/\\:]|%2f|%5c)(\.|%2e){1,2}($|[/\\?#]|%2f|%5c)|\p{Cc}/iu;

function mayRead(server: McpSource, principal: Principal, uri: string): boolean {
  return !dotSegment.test(uri.trim()) && server.permits("resources", principal, uri);
}

async function resourcesOf(passage: Passage): Promise<Resource[]> {
  const resources = await listFrom(
    passage,
    "resources/list",
    (page) => page.resources,
    ({ uri }) => uri,
  );
  return resources.filter(({ uri }) => mayRead(passage.server, passage.principal, uri));
}

function templatesOf(passage: Passage): Promise<ResourceTemplateType[]> {
  return listFrom(
    passage,
    "resources/templates/list",
    (page) => page.resourceTemplates,
    ({ uriTemplate }) => uriTemplate,
  );
}

async function fromAll<Item>(exchange: Exchange, list: (passage: Passage) => Promise<Item[]>): Promise<Item[]> {
  return (await Promise.all(passagesTo(exchange, await principalOf(exchange), "resources").map(list))).flat();
}

export function listResources(exchange: Exchange): Promise<Resource[]> {
  return fromAll(exchange, resourcesOf);
}

export function listTemplates(exchange: Exchange): Promise<ResourceTemplateType[]> {
  return fromAll(exchange, templatesOf);
}

async function claims(passage: Passage, uri: string): Promise<boolean> {
  const [resources, templates] = await Promise.all([resourcesOf(passage), templatesOf(passage)]);
  return (
    resources.some((resource) => resource.uri === uri) ||
    templates.some(({ uriTemplate }) => uriTemplate === uri || new UriTemplate(uriTemplate).match(uri))
  );
}

/** Among several servers it is the first that lists the address, so that none learns what is asked of another. */
export async function findResource(exchange: Exchange, uri: string): Promise<Passage> {
  const principal = await principalOf(exchange);
  const passages = passagesTo(exchange, principal, "resources");
  for (const passage of passages) {
    if (!mayRead(passage.server, principal, uri)) continue;
    if (passages.length === 1 || (await claims(passage, uri).catch(() => false))) return passage;
  }
  throw new ResourceNotFoundError(uri);
}

export async function readResource(exchange: Exchange, uri: string): Promise<ReadResourceResult | InputRequiredResult> {
  return fetchText(await findResource(exchange, uri), "resources/read", { uri }, ({ contents }) => ({ contents }));
}

/** Returns those of the resources that the principal may read, whose changes are reported until `until` aborts. */
export async function watchResources(
  { sources }: Gateway,
  principal: Principal,
  uris: readonly unknown[],
  until?: AbortSignal,
): Promise<string[]> {
  const watched: string[] = [];
  for (const uri of uris.slice(0, mostSubscriptions)) {
    if (typeof uri !== "string") continue;
    const servers = sources.servers.filter(
      (server) => server.upstream.capabilities.resources?.subscribe && mayRead(server, principal, uri),
    );
    const answers = await Promise.allSettled(servers.map(({ upstream }) => upstream.watch(uri, principal, until)));
    if (answers.some(({ status }) => status === "fulfilled")) watched.push(uri);
  }
  return watched;
}
