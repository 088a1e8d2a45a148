import type { Identity } from "../kernel.ts";
import type { Decision } from "../model/api.ts";
import type { Call } from "../model/call.ts";
import { type Refusal, refuse, StoreError } from "../model/errors.ts";
import { callIdOf } from "../model/ids.ts";
import { ownerOf, type Principal } from "../model/principal.ts";
import { redactText } from "../results/redact.ts";
import { clip } from "../results/text.ts";
import { maySign } from "../rules/approvals/requirements.ts";
import type { Services } from "../services.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";
import { signedIn } from "./identity.ts";
import { plainError } from "./views.ts";

/** Who asks to see or decide a call: a signed-in identity, or the name of someone with the store and its secret. */
export type Asker = Identity | { operator: string };

/** An asker with their rights as they are now. `name` is what the audit records. */
export type Person =
  | { name: string; operator: true }
  | { name: string; operator?: undefined; principal: Principal; delegate?: string; signedInAt?: number };

export async function personOf(services: Services, asker: Asker): Promise<Person | undefined> {
  if ("operator" in asker) return { name: asker.operator, operator: true };
  const { id, delegate, signedInAt } = asker;
  const principal = await signedIn(services, id, delegate);
  return principal && { name: delegate ?? id, principal, delegate, signedInAt };
}

export function owns(person: Person, call: Call): boolean {
  return !person.operator && ownerOf(person.principal) === call.owner;
}

/** Acting for someone lends their calls, not their roles. */
export function hasOperatorRole({ operatorRole }: Services, person: Person): boolean {
  return (
    person.operator || (person.delegate === undefined && (person.principal.roles?.includes(operatorRole) ?? false))
  );
}

export function operates(services: Services, person: Person, call: Call): boolean {
  return person.operator || (hasOperatorRole(services, person) && (person.principal.tenant ?? "") === call.tenant);
}

/** Whether the call's approval was meant for this person, whatever has become of it. */
export function isApprover(person: Person, call: Call): boolean {
  if (person.operator) return true;
  if (person.delegate !== undefined) return false;
  return call.approval?.requirements.some((requirement) => maySign(call, requirement, person.principal)) ?? false;
}

export function maySee(services: Services, person: Person, call: Call): boolean {
  const isEditor =
    !person.operator &&
    (person.principal.tenant ?? "") === call.tenant &&
    call.edit?.editors.includes(person.principal.id);
  return owns(person, call) || operates(services, person, call) || isApprover(person, call) || isEditor === true;
}

/** One answer for both, so that nobody can learn which calls exist. */
export function noSuchCall(): Refusal {
  return refuse("FORBIDDEN", "There is no such call or approval, or it is not yours to see.");
}

/** The call that an id names and the person who asks for it, if they may see it. */
export async function reach(
  services: Services,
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
  services: Services,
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
