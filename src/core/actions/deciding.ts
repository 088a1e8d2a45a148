import type { Asker, Person } from "../access/person.ts";
import { maySee, noSuchCall, personOf } from "../access/person.ts";
import type { Decision } from "../model/api.ts";
import type { Call } from "../model/call.ts";
import { plainError, StoreError } from "../model/errors.ts";
import { callIdOf } from "../model/ids.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { redactText } from "../results/redact.ts";
import { clip } from "../results/text.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";

/** The call that an id names and the person who asks for it, if they may see it. */
export async function reach(
  services: PipelineServices,
  asker: Asker,
  id: unknown,
): Promise<{ person: Person; call: Call } | undefined> {
  const callId = callIdOf(id);
  const person = await personOf(services, asker);
  const call = person && callId ? await services.ledger.get(callId) : undefined;
  return person && call && maySee(services, person, call) ? { person, call } : undefined;
}

export function cleanReason(reason: unknown): string | undefined {
  return typeof reason === "string" && reason.trim() ? redactText(clip(reason.trim(), 1000).toWellFormed()) : undefined;
}

/** Runs a decision on a call that the asker may see. A refusal, or a failure of the store, comes back as a value. */
export async function deciding<Extra extends object>(
  services: PipelineServices,
  asker: Asker,
  id: unknown,
  decide: (person: Person, call: Call) => Promise<Extra>,
): Promise<Decision<Extra>> {
  const traceId = callIdOf(id) ?? "";
  try {
    const reached = await reach(services, asker, id);
    if (!reached) throw noSuchCall();
    return { accepted: true, ...(await decide(reached.person, reached.call)) };
  } catch (error) {
    if (!(error instanceof StoreError))
      return { accepted: false, error: errorFor(services, traceId, asRefusal(error)) };
    services.report(error);
    const message = "The store is unavailable, and the decision may not have been recorded. Making it again is safe.";
    return { accepted: false, error: plainError(traceId, "UNAVAILABLE", message, true) };
  }
}
