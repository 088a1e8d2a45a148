import { withCovers } from "../access/cover.ts";
import type { Asker, Person } from "../access/person.ts";
import { maySee, noSuchCall, owns, personOf } from "../access/person.ts";
import type { Decision } from "../model/api.ts";
import type { Call } from "../model/call.ts";
import { plainError, refuse, StoreError } from "../model/errors.ts";
import { callIdOf } from "../model/ids.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { redactText } from "../results/redact.ts";
import { clip } from "../results/text.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";

interface Reached {
  person: Person;
  call: Call;
}

async function visibleTo(services: PipelineServices, found: Person, id: unknown): Promise<Reached | undefined> {
  const callId = callIdOf(id);
  const call = callId ? await services.ledger.get(callId) : undefined;
  const person = call?.approval && !owns(found, call) ? await withCovers(services, found) : found;
  return call && maySee(services, person, call) ? { person, call } : undefined;
}

/** The call that an id names and the person who asks for it, if they may see it. */
export async function reach(services: PipelineServices, asker: Asker, id: unknown): Promise<Reached | undefined> {
  const person = await personOf(services, asker);
  return person && visibleTo(services, person, id);
}

export function cleanReason(reason: unknown): string | undefined {
  if (typeof reason !== "string" || reason === "") return undefined;
  if (/^[\s\p{Default_Ignorable_Code_Point}]+$/u.test(reason)) {
    throw refuse("INVALID_ARGUMENT", say("blank_reason"));
  }
  return redactText(clip(reason.trim(), 1000).toWellFormed());
}

export function pageLimit(limit: number | undefined, byDefault: number): number {
  if (limit === undefined) return byDefault;
  if (Number.isInteger(limit) && limit >= 1 && limit <= 1000) return limit;
  throw new RangeError("limit must be a whole number from 1 to 1000.");
}

/** Runs a decision by someone who still exists. A refusal, or a failure of the store, comes back as a value. */
export async function acting<Extra extends object>(
  services: PipelineServices,
  asker: Asker,
  traceId: string,
  decide: (person: Person) => Promise<Extra>,
): Promise<Decision<Extra>> {
  try {
    const person = await personOf(services, asker);
    if (!person) throw noSuchCall();
    return { accepted: true, ...(await decide(person)) };
  } catch (error) {
    if (!(error instanceof StoreError))
      return { accepted: false, error: errorFor(services, traceId, asRefusal(error)) };
    services.report(error);
    const message = say("decision_unrecorded");
    return { accepted: false, error: plainError(traceId, "UNAVAILABLE", message, true) };
  }
}

/** `acting`, on a call that the asker may see. */
export function deciding<Extra extends object>(
  services: PipelineServices,
  asker: Asker,
  id: unknown,
  decide: (person: Person, call: Call) => Promise<Extra>,
): Promise<Decision<Extra>> {
  return acting(services, asker, callIdOf(id) ?? "", async (person) => {
    const reached = await visibleTo(services, person, id);
    if (!reached) throw noSuchCall();
    return decide(reached.person, reached.call);
  });
}
