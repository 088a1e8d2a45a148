import { owns, type Person } from "../access/person.ts";
import { outcomeOf, withMends } from "../access/views.ts";
import { CheckLog } from "../checks/check-log.ts";
import { checkProposal, reading } from "../checks/sequence.ts";
import { isCallerKey } from "../ledger/claims.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Decision } from "../model/api.ts";
import type { Call } from "../model/call.ts";
import { canonicalJson } from "../model/digest.ts";
import { plainError, refuse } from "../model/errors.ts";
import type { JsonObject } from "../model/json.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Identity } from "../model/principal.ts";
import type { Provenance, ValueOrigin } from "../model/provenance.ts";
import { explained } from "../model/provenance.ts";
import { say } from "../model/text/phrase.ts";
import { follow, whileReserved } from "../pipeline/follow.ts";
import { newCall } from "../pipeline/new-call.ts";
import { processCall } from "../pipeline/pipeline.ts";
import { storedSource } from "../pipeline/resume.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { provenanceOf } from "../provenance/index.ts";
import { fieldsOf } from "../results/fields.ts";
import { asRefusal } from "../tools/guard.ts";
import { checkApprover, checkDigest, openApproval } from "./decide.ts";
import { deciding } from "./deciding.ts";

/** It takes over the original's place in its queue, its caller's key, and whatever waits for it. */
function replacementOf(services: PipelineServices, original: Call, editor: string): Call {
  const { id, tool, binding, effect, variant, resource, place, wakes, undoes, unreported } = original;
  const edit = { of: id, editors: [...(original.edit?.editors ?? []), editor] };
  const keys = original.keys?.filter(isCallerKey);
  const inherited = { tool, binding, effect, variant, resource, place, wakes, undoes, unreported, keys };
  return newCall(services, original, { response: `edit:${id}`, position: 0, edit, ...inherited });
}

/** Letters and digits alone, since an origin has an address folded, without its scheme or the spaces between its groups. */
function squashed(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/**
 * A new value of no known origin was typed by the editor, not invented by the model. It frees the call of no hold.
 * An origin's value may be cut short, so it is new only if nothing proposed reads like it.
 */
function creditEditor(provenance: Provenance, original: Call, edited: JsonObject, editor: string): Provenance {
  const proposed = fieldsOf(original.arguments).map(({ text }) => text);
  const changed = new Set(fieldsOf(edited).flatMap(({ path, text }) => (proposed.includes(text) ? [] : path)));
  const readings = proposed.map(squashed);
  const origins = provenance.origins.map((each): ValueOrigin => {
    const value = squashed(each.value);
    if (each.origin !== "unknown" || !changed.has(each.path) || readings.some((text) => text.includes(value)))
      return each;
    const why = explained(say("value_edited", { editor }));
    return editor === original.principal ? { ...each, origin: "user", suspicious: false, ...why } : { ...each, ...why };
  });
  return { ...provenance, origins };
}

async function replace(services: PipelineServices, person: Person, original: Call, args: unknown): Promise<Outcome> {
  const editor = owns(person, original) ? { by: person.name } : checkApprover(services, person, original, "reached");
  const tool = services.registry.of(original);
  if (!tool) throw refuse("UNAVAILABLE", say("tool_missing", { tool: original.tool }));
  const log = new CheckLog();
  const candidate = await checkProposal(services, log, {
    ...storedSource(services, original, tool),
    read: reading(services, args, original.client),
  });
  const isSame = (before: unknown, after: unknown): boolean => canonicalJson(before) === canonicalJson(after);
  if (
    isSame(original.arguments, candidate.arguments) ||
    isSame(original.input ?? original.arguments, candidate.inputJson ?? candidate.arguments)
  ) {
    throw refuse("INVALID_ARGUMENT", say("empty_edit"));
  }
  const call = replacementOf(services, original, person.name);
  call.mended = candidate.mended;
  candidate.provenance = creditEditor(
    await provenanceOf(services, call.stream, candidate),
    original,
    candidate.arguments,
    person.name,
  );
  const error = plainError(original.id, "CANCELLED", say("replaced"));
  const ending: Step = {
    event: "edited",
    details: { ...editor, callId: call.id },
    to: { state: "cancelled", error, replacedBy: call.id },
    set: { wakes: undefined },
  };
  const final = await whileReserved(services, call.id, async () =>
    follow(
      services,
      await processCall(services, { call, log, candidate: async () => candidate, replaces: [original, ending] }),
      call.id,
    ),
  );
  return withMends(outcomeOf(final), call);
}

/** An edit is a new proposal by the requester, which takes the held call's place only if it passes every check. */
export function edit(
  services: PipelineServices,
  identity: Identity,
  id: string,
  change: { arguments: unknown; digest?: string },
): Promise<Decision<{ outcome: Outcome }>> {
  return deciding(services, identity, id, async (person, known) => {
    if (!owns(person, known)) checkApprover(services, person, known, "reached");
    if (change?.arguments === undefined) throw refuse("INVALID_ARGUMENT", say("edit_lacks_arguments"));
    for (let original = known; ; ) {
      const approval = openApproval(services, original);
      if (change.digest !== undefined) checkDigest(approval, change.digest);
      try {
        return { outcome: await replace(services, person, original, change.arguments) };
      } catch (error) {
        const refusal = asRefusal(error);
        // A signature or a new waiter moves the held call without closing it.
        const current = await services.ledger.get(original.id);
        if (!current || current.version === original.version) throw refusal;
        original = current;
      }
    }
  });
}
