import { exposedAmong } from "../access/identity.ts";
import type { SignedInPerson } from "../access/person.ts";
import { loadTarget } from "../checks/authorise.ts";
import { CheckLog } from "../checks/check-log.ts";
import { checkCall, checkProposal, type Occasion, reading } from "../checks/sequence.ts";
import type { Decision } from "../model/api.ts";
import type { Requirement } from "../model/approval-rule.ts";
import type { Call } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import { type Identity, ownerOf, streamOf } from "../model/principal.ts";
import type { Proposal } from "../model/tool.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { requirementsOf } from "../rules/approvals/requirements.ts";
import { acting } from "./deciding.ts";

/** Judges a proposal as the first of a new conversation, so it meets no repeat, budget, grant or rate limit. */
export function tryCall(
  services: PipelineServices,
  identity: Identity,
  proposal: Proposal,
): Promise<Decision<{ requirements: Requirement[] }>> {
  return acting(services, identity, "", async (person) => {
    const { principal, client } = person as SignedInPerson;
    const named = services.registry.get(proposal.name);
    const [tool] = named ? await exposedAmong(services, [named], principal, []) : [];
    if (!tool) throw refuse("UNKNOWN_TOOL", "You are offered no tool of that name.");
    const conversation = services.newId("trial");
    const occasion: Occasion = {
      call: { conversation, stream: streamOf(ownerOf(principal), conversation) } as Call,
      phase: "admit",
      standing: async () => ({ kind: "free", questions: [], notes: [] }),
      target: (candidate) => loadTarget(services, candidate),
      hasSucceeded: async () => true,
      checkRate: async () => {},
    };
    const log = new CheckLog();
    const source = { tool: async () => ({ tool, principal }), read: reading(services, proposal.arguments, client) };
    const ruling = await checkCall(services, log, occasion, await checkProposal(services, log, source));
    return { requirements: ruling.kind === "passed" ? requirementsOf(ruling.hold.asks) : [] };
  });
}
