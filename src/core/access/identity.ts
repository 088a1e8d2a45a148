import type { Call } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import type { Host } from "../model/host.ts";
import type { Principal } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { GuardServices } from "../tools/guard.ts";
import { guard } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";

export interface AccessServices extends GuardServices {
  host: Host;
  operatorRole: string;
}

/** Asks the host afresh. Throws a refusal if the lookup fails or its answer can't be relied on. */
export async function findPrincipal(services: AccessServices, id: string): Promise<Principal | undefined> {
  const principal = await guard(services, "principal", () => services.host.principal(id));
  if (!principal) return undefined;
  // As text, `roles` would match by substring; and another id would file this person's calls under someone else.
  const isSound =
    principal.id === id && Array.isArray(principal.roles ?? []) && typeof (principal.tenant ?? "") === "string";
  if (isSound) return principal;
  const cause = "principal(id) must return { id, tenant?: string, roles?: string[] }, with the id that it was given.";
  throw refuse("INTERNAL", `The host's directory gave an unusable answer. ${cause}`, { cause });
}

/** The principal, if they and whoever acts for them both exist, in one tenant. */
export async function signedIn(
  services: AccessServices,
  id: string,
  delegateId?: string,
): Promise<Principal | undefined> {
  const principal = await findPrincipal(services, id);
  if (!principal || delegateId === undefined) return principal;
  const delegate = await findPrincipal(services, delegateId);
  return delegate && (delegate.tenant ?? "") === (principal.tenant ?? "") ? principal : undefined;
}

export async function requesterOf(services: AccessServices, call: Call): Promise<Principal> {
  const principal = await signedIn(services, call.principal, call.delegate);
  if (principal && (principal.tenant ?? "") === call.tenant) return principal;
  throw refuse("FORBIDDEN", say("requester_gone"));
}

const stageOrder = { read: 0, draft: 1, write: 2 };

/** Those of `tools` that the principal is offered. With `contexts` "any", the tools' own contexts are not asked for. */
export async function exposedAmong(
  services: AccessServices,
  tools: readonly RegisteredTool[],
  principal: Principal,
  contexts: readonly string[] | "any",
): Promise<RegisteredTool[]> {
  const { stage = "write", expose } = services.host;
  const reach =
    stageOrder[typeof stage === "function" ? await guard(services, "stage", () => stage(principal)) : stage];
  const offered = tools.filter(({ exposure }) => {
    const hasRole = exposure.roles?.some((role) => principal.roles?.includes(role)) ?? true;
    const inContext = contexts === "any" || (exposure.contexts?.some((name) => contexts.includes(name)) ?? true);
    return hasRole && inContext && stageOrder[exposure.effect] <= reach;
  });
  if (!expose) return offered;
  const answers = await guard(services, "expose", () =>
    Promise.all(
      offered.map(({ name: tool, exposure: { effect, contexts: own = [] }, builtIn }) => {
        return builtIn || expose({ principal, tool, effect, contexts: contexts === "any" ? own : contexts });
      }),
    ),
  );
  return offered.filter((_, index) => answers[index] === true);
}

/** Exposure, enforced again for a call that has waited. */
export async function checkStillExposed(
  services: AccessServices,
  call: Call,
  tool: RegisteredTool,
  principal: Principal,
): Promise<void> {
  const exposed = await exposedAmong(services, [tool], principal, call.undoes ? "any" : (call.contexts ?? []));
  if (exposed.length === 0) throw refuse("FORBIDDEN", say("tool_not_allowed", { tool: tool.name }));
}
