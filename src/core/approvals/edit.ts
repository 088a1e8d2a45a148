import type { Decision } from "../api.ts";
import type { Call } from "../calls/call.ts";
import type { Step } from "../calls/ledger.ts";
import type { Outcome } from "../calls/outcome.ts";
import { outcomeOf, plainError } from "../calls/views.ts";
import { refuse } from "../errors.ts";
import type { Identity } from "../kernel.ts";
import { admit } from "../pipeline/admit.ts";
import { candidateOf, isCallerKey } from "../pipeline/candidate.ts";
import { follow, inHand } from "../pipeline/follow.ts";
import { Trail } from "../pipeline/guard.ts";
import { checkStillExposed, requesterOf } from "../pipeline/identity.ts";
import { newCall } from "../pipeline/origin.ts";
import type { Services } from "../services.ts";
import { checkDigest, openApproval } from "./decide.ts";
import { deciding, isApprover, owns } from "./person.ts";

/** It takes over the original's place in its queue, its caller's key, and whatever waits for it. */
function replacementOf(services: Services, original: Call, editor: string): Call {
  const { id, tool, effect, variant, resource, place, wakes, undoes, unreported } = original;
  const edit = { of: id, editors: [...(original.edit?.editors ?? []), editor] };
  const keys = original.keys?.filter(isCallerKey);
  const inherited = { tool, effect, variant, resource, place, wakes, undoes, unreported, keys };
  return newCall(services, original, { response: `edit:${id}`, position: 0, edit, ...inherited });
}

/** An edit is a new proposal by the requester, which takes the held call's place only if it passes every check. */
export function edit(
  services: Services,
  identity: Identity,
  id: string,
  change: { arguments: unknown; digest?: string },
): Promise<Decision<{ outcome: Outcome }>> {
  return deciding(services, identity, id, async (person, original) => {
    if (!owns(person, original) && !isApprover(person, original)) {
      throw refuse("FORBIDDEN", "Only the requester or an approver can edit a call.");
    }
    const approval = openApproval(services, original);
    if (change.digest !== undefined) checkDigest(approval, change.digest);
    const tool = services.registry.get(original.tool);
    if (!tool) throw refuse("UNAVAILABLE", `This process does not have the tool "${original.tool}".`);

    const trail = new Trail();
    trail.begin("tool");
    const principal = await requesterOf(services, original);
    await checkStillExposed(services, original, tool, principal);
    const candidate = await candidateOf(services, tool, principal, change.arguments, trail);
    const call = replacementOf(services, original, person.name);
    const error = plainError(original.id, "CANCELLED", "A person replaced this call with an edited one.");
    const ending: Step = {
      event: "edited",
      details: { by: person.name, callId: call.id },
      set: { state: "cancelled", error, replacedBy: call.id, wakes: undefined },
    };
    const final = await inHand(services, call.id, async () =>
      follow(services, await admit(services, { call, candidate, trail, replaces: [original, ending] }), call.id),
    );
    // The edit may turn out to repeat another of the requester's calls, whose result is not the editor's to see.
    const mayLearn = final.id === call.id || owns(person, final);
    return {
      outcome: mayLearn
        ? outcomeOf(final, final.id !== call.id)
        : { callId: call.id, tool: call.tool, status: "pending" },
    };
  });
}
