import type { Call } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import type { PauseRequest } from "../model/pause.ts";
import { displayNameOf, ownerOf, type Principal } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { guard } from "../tools/guard.ts";
import { nearestName } from "../tools/nearest.ts";
import { refusalOfMisspeltTool } from "./misspelt-tool.ts";

/** The tenant whose calls a pause would stop. Undefined stands for all. */
type Tenant = string | undefined;

/** A directory that hangs must not hold up an emergency stop. */
const longestLookupMs = 1000;
/** Calls have no index by client or delegate, so only this many of the newest, and of the waiting, are read. */
const mostCallsRead = 1000;
const mostCallersCompared = 50;

function isIn(tenant: Tenant, principal: Principal): boolean {
  return tenant === undefined || tenant === (principal.tenant ?? "");
}

/** Gives the host's answer even if it has another id, as that of a directory which ignores case does. */
async function lookUp(services: PipelineServices, id: string): Promise<Principal | "absent" | "failed"> {
  const limits = { ...services.limits, guardMs: Math.min(services.limits.guardMs, longestLookupMs) };
  return guard({ clock: services.clock, limits }, "principal", () => services.host.principal(id)).then(
    (principal) => principal || "absent",
    () => "failed",
  );
}

async function principalsAmong(services: PipelineServices, ids: string[], tenant: Tenant): Promise<Principal[]> {
  const answers = await Promise.all([...new Set(ids)].map((id) => lookUp(services, id)));
  return answers.flatMap((answer) => (typeof answer === "object" && isIn(tenant, answer) ? answer : []));
}

async function recentCalls({ ledger: { store } }: PipelineServices, tenant: Tenant): Promise<Call[]> {
  const query = { tenant, order: "newest", limit: mostCallsRead } as const;
  return (await Promise.all([store.findCalls(query), store.findCalls({ ...query, states: ["held", "ready"] })])).flat();
}

/** The id of the principal whose id or display name is most like `name`. */
function nearestPrincipal(name: string, principals: Principal[]): string | undefined {
  const idsByName = new Map(principals.map(({ id }) => [id, id]));
  for (const principal of principals) {
    const shown = displayNameOf(principal);
    for (const each of typeof shown === "string" ? [shown] : Object.values(shown)) {
      if (!idsByName.has(each)) idsByName.set(each, principal.id);
    }
  }
  const nearest = nearestName(name, idsByName.keys());
  return nearest && idsByName.get(nearest);
}

async function checkPrincipal(services: PipelineServices, name: string, tenant: Tenant): Promise<void> {
  const answer = await lookUp(services, name);
  if (answer === "failed" || (answer !== "absent" && answer.id === name && isIn(tenant, answer))) return;

  const calls = await recentCalls(services, tenant);
  const callers = [...new Set(calls.flatMap(({ principal, delegate }) => [principal, delegate ?? principal]))];
  if (callers.includes(name)) return;
  const owner = ownerOf({ id: name, tenant });
  if ((await services.ledger.store.findCalls({ owner, limit: 1 })).length > 0) return;

  const listed = (await services.local.roster?.())?.principals ?? [];
  const candidates = [name, ...listed, ...callers.slice(0, mostCallersCompared)];
  const nearest = nearestPrincipal(name, await principalsAmong(services, candidates, tenant));
  throw refuse("INVALID_ARGUMENT", say("unknown_principal", { name, nearest }));
}

async function checkClient(services: PipelineServices, name: string, tenant: Tenant): Promise<void> {
  const keys = (await services.local.roster?.())?.keys ?? [];
  for (const { principal } of keys.filter((key) => key.name === name)) {
    if (principal === undefined) return;
    const holder = await lookUp(services, principal);
    if (typeof holder !== "object" || isIn(tenant, holder)) return;
  }
  const seen = (await recentCalls(services, tenant)).flatMap(({ client }) => client ?? []);
  if (seen.includes(name)) return;

  const holderIds = keys.flatMap(({ principal }) => principal ?? []);
  const holders = new Set((await principalsAmong(services, holderIds, tenant)).map(({ id }) => id));
  const tenantsKeys = keys.flatMap((key) =>
    key.principal !== undefined && holders.has(key.principal) ? key.name : [],
  );
  const nearest = nearestName(name, new Set([...tenantsKeys, ...seen]));
  // A host with no keys names its clients as it likes and lists them nowhere, so only a near miss is refused.
  if (keys.length > 0 || nearest) throw refuse("INVALID_ARGUMENT", say("unknown_client", { name, nearest }));
}

/** A source that is down has no tools here, so only a near miss is refused. */
function checkSource({ registry }: PipelineServices, name: string): void {
  const sources = new Set(registry.list().flatMap(({ definition }) => definition.source ?? []));
  const nearest = sources.has(name) ? undefined : nearestName(name, sources);
  if (nearest) throw refuse("INVALID_ARGUMENT", say("unknown_source", { name, nearest }));
}

/**
 * Refuses a name for which a pause would stop nothing. Another tenant's person or key gets the same answer as one that
 * does not exist.
 */
export async function checkPauseNames(
  services: PipelineServices,
  request: PauseRequest,
  tenant: Tenant,
): Promise<void> {
  const { tool, source, principal, client } = request;
  const misspelt = tool === undefined ? undefined : await refusalOfMisspeltTool(services, tool);
  if (misspelt) throw misspelt;
  if (source !== undefined) checkSource(services, source);
  // A process with no tools that serves nobody, such as the command line, has no directory either.
  if (services.registry.list().length === 0 && !services.local.roster) return;
  if (principal !== undefined) await checkPrincipal(services, principal, tenant);
  if (client !== undefined) await checkClient(services, client, tenant);
}
