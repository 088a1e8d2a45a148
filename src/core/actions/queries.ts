import { type Asker, hasOperatorRole, noSuchCall, operates, owns, personOf, reach } from "../access/person.ts";
import { outcomeOf, viewOf } from "../access/views.ts";
import type { Identity } from "../kernel.ts";
import type { CallFilter, CallView } from "../model/api.ts";
import { callIdOf } from "../model/ids.ts";
import type { Outcome } from "../model/outcome.ts";
import { ownerOf } from "../model/principal.ts";
import { markDelivered } from "../pipeline/deliver.ts";
import { awaitSettled } from "../pipeline/follow.ts";
import { asStoreError } from "../scheduling/persist.ts";
import type { Services } from "../services.ts";
import { errorFor } from "../tools/guard.ts";
import { pageLimit } from "./decide.ts";

export async function listCalls(services: Services, asker: Asker, filter: CallFilter): Promise<CallView[]> {
  const limit = pageLimit(filter.limit, 50);
  const person = await personOf(services, asker);
  if (!person) return [];
  const isOperator = hasOperatorRole(services, person);
  const principal = person.operator ? undefined : person.principal;
  const calls = await services.store.findCalls({
    ...(principal && (isOperator ? { tenant: principal.tenant ?? "" } : { owner: ownerOf(principal) })),
    tool: filter.tool,
    states: filter.states,
    code: filter.code,
    needsAttention: filter.needsAttention || undefined,
    createdFrom: filter.from?.getTime(),
    createdBefore: filter.before?.getTime(),
    cursor: callIdOf(filter.cursor),
    order: "newest",
    limit,
  });
  return calls.map((call) => viewOf(call, isOperator ? "operator" : "owner"));
}

export async function inspectCall(services: Services, asker: Asker, id: string): Promise<CallView | undefined> {
  const reached = await reach(services, asker, id);
  if (!reached) return undefined;
  const { person, call } = reached;
  if (operates(services, person, call)) return viewOf(call, "operator");
  // An approver sees what became of the call, but its result is the requester's.
  return owns(person, call) ? viewOf(call, "owner") : { ...viewOf(call, "owner"), output: undefined };
}

export async function waitForCall(
  services: Services,
  identity: Identity,
  id: string,
  { timeoutMs = 30_000, signal }: { timeoutMs?: number; signal?: AbortSignal },
): Promise<Outcome> {
  if (!(timeoutMs >= 0)) throw new RangeError("timeoutMs must be a number of milliseconds, 0 or more.");
  // A directory that fails is thrown on: "failed" would say that the call did nothing.
  const reached = await reach(services, identity, id);
  if (!reached || !owns(reached.person, reached.call)) {
    return { callId: String(id), tool: "", status: "failed", error: errorFor(services, String(id), noSuchCall()) };
  }
  const final = await awaitSettled(services, reached.call, timeoutMs, signal);
  if (!signal?.aborted) await markDelivered(services, final).catch((error) => services.report(asStoreError(error)));
  return outcomeOf(final, reached.call.repeatOf !== undefined);
}
