import { isRequesters, type Requirement } from "../model/approval-rule.ts";
import type { Call, StoredApproval } from "../model/call.ts";
import { isKnownAs, type Principal } from "../model/principal.ts";

/** A person signing for themselves, or under a cover in the place of someone who is away. */
export interface Capacity {
  person: Principal;
  inPlaceOf?: Principal;
  coverId?: string;
}

/** The approvals that the call had before it was held again, latest first. */
export function earlierOf({ earlier }: StoredApproval): StoredApproval[] {
  return earlier ? [earlier, ...earlierOf(earlier)] : [];
}

export function approvalsOf({ approval }: Call): StoredApproval[] {
  return approval ? [approval, ...earlierOf(approval)] : [];
}

/** When the requirement began to wait, as things stood `at`: at the last signature of an earlier step, if it has one. */
export function waitingSince(
  { requestedAt, signatures }: StoredApproval,
  { step = 0 }: Requirement,
  at: number,
): number {
  const before = signatures.filter((each) => each.step !== undefined && each.step < step && each.at <= at);
  return Math.max(requestedAt, ...before.map((each) => each.at));
}

export function isEscalated(approval: StoredApproval, requirement: Requirement, at: number): boolean {
  return (
    requirement.escalate !== undefined && at >= waitingSince(approval, requirement, at) + requirement.escalate.afterMs
  );
}

function isNamed({ role, people }: { role?: string; people?: readonly string[] }, person: Principal): boolean {
  return (role === undefined ? people?.some((id) => isKnownAs(person, id)) : person.roles?.includes(role)) ?? false;
}

/**
 * Whether the requirement is meant for this person, or for the one in whose place they sign. Neither may have had a
 * hand in the call, and nobody confirms a call in its requester's place.
 */
export function maySign(
  call: Call,
  requirement: Requirement,
  { person, inPlaceOf }: Capacity,
  escalated: boolean,
): boolean {
  const both = inPlaceOf ? [person, inPlaceOf] : [person];
  if (both.some(({ tenant = "" }) => tenant !== call.tenant)) return false;
  if (isRequesters(requirement)) return person.id === call.principal && !inPlaceOf;
  const involved = [call.principal, call.delegate, ...(call.edit?.editors ?? [])];
  if (both.some((each) => involved.some((id) => isKnownAs(each, id)))) return false;
  const holder = inPlaceOf ?? person;
  return isNamed(requirement, holder) || (escalated && isNamed(requirement.escalate?.to ?? {}, holder));
}
