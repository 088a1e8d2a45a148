import { type Asker, hasOperatorRole, noSuchCall, operates, owns, personOf, scopeOf } from "../access/person.ts";
import { viewOf } from "../access/views.ts";
import type { CallFilter, CallView } from "../model/api.ts";
import type { FileData } from "../model/file.ts";
import { callIdOf } from "../model/ids.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Identity } from "../model/principal.ts";
import { isOpen } from "../model/states.ts";
import { markDelivered, onceMarked, tell } from "../pipeline/deliver.ts";
import { awaitCall } from "../pipeline/follow.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { storedFiles } from "../results/files.ts";
import { errorFor } from "../tools/guard.ts";
import { pageLimit, reach } from "./deciding.ts";
import { awaitingPerson } from "./inbox.ts";

export async function listCalls(services: PipelineServices, asker: Asker, filter: CallFilter): Promise<CallView[]> {
  const limit = pageLimit(filter.limit, 50);
  const person = await personOf(services, asker);
  if (!person) return [];
  const isOperator = hasOperatorRole(services, person);
  const calls = await services.ledger.store.findCalls({
    ...scopeOf(services, person),
    tool: filter.tool,
    states: filter.states,
    code: filter.code,
    needsAttention: filter.needsAttention || undefined,
    words: filter.words,
    createdFrom: filter.from?.getTime(),
    createdBefore: filter.before?.getTime(),
    cursor: callIdOf(filter.cursor),
    order: "newest",
    limit,
  });
  return calls.map((call) => viewOf(call, isOperator ? "operator" : "owner"));
}

export async function inspectCall(services: PipelineServices, asker: Asker, id: string): Promise<CallView | undefined> {
  const reached = await reach(services, asker, id);
  if (!reached) return undefined;
  const { person, call } = reached;
  const isOperator = operates(services, person, call);
  const view = viewOf(call, isOperator ? "operator" : "owner");
  if (call.approval) view.approval = (await awaitingPerson(services, person, call, call.approval)) ?? view.approval;
  // An approver sees what became of the call, but its result is the requester's.
  return isOperator || owns(person, call) ? view : { ...view, output: undefined, files: undefined, answer: undefined };
}

export async function filesOfCall(services: PipelineServices, asker: Asker, id: string): Promise<FileData[]> {
  const view = await inspectCall(services, asker, id);
  return view?.files ? storedFiles(services.ledger.store, view.id) : [];
}

export async function waitForCall(
  services: PipelineServices,
  identity: Identity,
  id: string,
  { timeoutMs = 30_000, signal }: { timeoutMs?: number; signal?: AbortSignal },
): Promise<Outcome> {
  if (!(timeoutMs >= 0)) throw new RangeError("timeoutMs must be a number of milliseconds, 0 or more.");
  await services.local.unclear.get(id)?.cancel();
  // A directory that fails is thrown on: "failed" would say that the call did nothing.
  const reached = await reach(services, identity, id);
  if (!reached || !owns(reached.person, reached.call)) {
    return { callId: String(id), tool: "", status: "failed", error: errorFor(services, String(id), noSuchCall()) };
  }
  const final = await awaitCall(services, reached.call, ({ state }) => !isOpen(state), { timeoutMs, signal });
  const outcome = await tell(services.ledger, final, reached.call.repeatOf !== undefined);
  return signal?.aborted ? outcome : onceMarked(services, final, outcome, () => markDelivered(services, final));
}
