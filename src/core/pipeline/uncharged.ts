import { requesterOf } from "../access/identity.ts";
import { loadTarget } from "../checks/authorise.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Charge } from "../model/budget.ts";
import type { Call } from "../model/call.ts";
import { budgetsOf, chargeFor } from "../rules/budgets/charges.ts";
import { restoreCandidate } from "../tools/candidate.ts";
import { asRefusal } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import type { PipelineServices } from "./services.ts";

async function chargesOf(services: PipelineServices, call: Call, tool: RegisteredTool): Promise<Charge[]> {
  const budgets = budgetsOf(services.host, tool.name);
  if (budgets.length === 0) return [];
  const candidate = await restoreCandidate(services, call, tool, await requesterOf(services, call));
  const { input, principal } = candidate;
  const target = call.target ?? (await loadTarget(services, candidate));
  const context = { tool: tool.name, input, target, principal, delegate: call.delegate, client: call.client };
  // It happened no later than the operator's word, so counting from then never ends too soon.
  const at = call.settledAt ?? services.clock.now();
  const charges = await Promise.all(budgets.map((budget) => chargeFor(services, budget, context, at)));
  return charges.filter(({ amount }) => amount !== "0");
}

async function chargeStep(services: PipelineServices, call: Call, tool: RegisteredTool): Promise<Step> {
  const set = { uncharged: undefined, dueAt: undefined };
  try {
    const charges = await chargesOf(services, call, tool);
    return charges.length > 0 ? { event: "charged", set: { ...set, charges } } : { set };
  } catch (error) {
    const { message, retryable } = asRefusal(error);
    const cause = `Call ${call.id} could not be counted against its budgets. ${message}`;
    services.report(new Error(cause, { cause: error }));
    if (retryable) return { set: { dueAt: services.clock.now() + services.leaseMs } };
    return { event: "charged", details: { cause }, set };
  }
}

/** Counts an `uncharged` call against its budgets, whether or not it fits, if this process has its tool. */
export async function charge(services: PipelineServices, known: Call): Promise<Call> {
  const tool = services.registry.of(known);
  if (!tool) return known;
  return services.ledger.update(known, (call) => (call.uncharged ? chargeStep(services, call, tool) : undefined));
}

/** For a start, so that no new call spends what an operator has said is already spent. */
export async function chargeAll(services: PipelineServices): Promise<void> {
  if (!services.host.budgets?.length) return;
  for await (const call of services.ledger.scan({ states: ["succeeded"], dueBy: Number.MAX_SAFE_INTEGER })) {
    await charge(services, call);
  }
}
