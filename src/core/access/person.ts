import type { Call } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { Identity } from "../model/principal.ts";
import { ownerOf, type Principal } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { AccessServices } from "./identity.ts";
import { signedIn } from "./identity.ts";
import { approvalsOf, type Capacity, isEscalated, maySign } from "./signers.ts";

/** Who asks to see or decide a call: a signed-in identity, or the name of someone with the store and its secret. */
export type Asker = Identity | { operator: string };

/** An asker with their rights as they are now. `name` is what the audit records. */
export type Person = { name: string; operator: true } | SignedInPerson;

export interface SignedInPerson {
  name: string;
  operator?: undefined;
  principal: Principal;
  delegate?: string;
  client?: string;
  signedInAt?: number;
  /** In whose places they may sign now. Only `withCovers` looks these up. */
  covers?: Capacity[];
}

async function signedInPerson(services: AccessServices, identity: Identity): Promise<SignedInPerson | undefined> {
  const { id, delegate, client, signedInAt } = identity;
  const principal = await signedIn(services, id, delegate);
  return principal && { name: delegate ?? id, principal, delegate, client, signedInAt };
}

export async function personOf(services: AccessServices, asker: Asker): Promise<Person | undefined> {
  return "operator" in asker ? { name: asker.operator, operator: true } : signedInPerson(services, asker);
}

export function owns(person: Person, { owner }: { owner?: string }): boolean {
  return !person.operator && ownerOf(person.principal) === owner;
}

/** Acting for someone lends their calls, not their roles. */
export function hasOperatorRole({ operatorRole }: AccessServices, person: Person): boolean {
  return (
    person.operator || (person.delegate === undefined && (person.principal.roles?.includes(operatorRole) ?? false))
  );
}

export function operates(services: AccessServices, person: Person, { tenant = "" }: { tenant?: string }): boolean {
  return person.operator || (hasOperatorRole(services, person) && (person.principal.tenant ?? "") === tenant);
}

/** Whose calls and runs a person may list. Someone with the store sees all. */
export function scopeOf(services: AccessServices, person: Person): { tenant?: string; owner?: string } {
  if (person.operator) return {};
  const { principal } = person;
  return hasOperatorRole(services, person) ? { tenant: principal.tenant ?? "" } : { owner: ownerOf(principal) };
}

/** Their own capacity first. Acting for someone gives none: a delegate signs nothing. */
export function capacitiesOf({ principal: person, delegate, covers = [] }: SignedInPerson): Capacity[] {
  return delegate === undefined ? [{ person }, ...covers] : [];
}

/** The capacity in which the call's approval is meant for this person: at any step, or only at one that has come. */
export function approverIn(
  person: SignedInPerson,
  call: Call,
  now: number,
  steps: "any" | "reached",
): Capacity | undefined {
  const approvals = approvalsOf(call).slice(0, steps === "any" ? undefined : 1);
  return capacitiesOf(person).find((capacity) =>
    approvals.some((approval) =>
      approval.requirements.some((requirement, place) => {
        const { state, escalated = false } = approval.progress?.requirements[place] ?? {};
        const isDue = call.state === "held" && state === "waiting" && isEscalated(approval, requirement, now);
        return (steps === "any" || state !== "later") && maySign(call, requirement, capacity, escalated || isDue);
      }),
    ),
  );
}

export function maySee(services: AccessServices, person: Person, call: Call): boolean {
  if (person.operator || owns(person, call) || operates(services, person, call)) return true;
  // Acting for someone lends their own calls, not those that they have edited or may sign.
  if (person.delegate !== undefined) return false;
  const { id, tenant = "" } = person.principal;
  // Someone who signed under a cover may still see the call after that has ended.
  const signatures = approvalsOf(call).flatMap((approval) => approval.signatures);
  const hadAHand =
    call.edit?.editors.includes(id) || signatures.some((each) => each.by === id && each.for !== undefined);
  return (tenant === call.tenant && hadAHand) || approverIn(person, call, services.clock.now(), "any") !== undefined;
}

/** Whether the person is that principal, or an operator of their tenant. */
export function speaksFor(
  services: AccessServices,
  person: Person,
  principal: Pick<Principal, "id" | "tenant">,
): boolean {
  return owns(person, { owner: ownerOf(principal) }) || operates(services, person, principal);
}

/** One answer for both, so that nobody can learn which calls exist. */
export function noSuchCall(): Refusal {
  return refuse("FORBIDDEN", say("no_such_call"));
}

/** This module's rules, for the layers above the core. They apply to runs and over HTTP as they do to calls. */
export interface Access {
  /** Undefined unless the principal, and whoever acts for them, both exist in one tenant. */
  personOf(identity: Identity): Promise<SignedInPerson | undefined>;
  owns(person: Person, item: { owner?: string }): boolean;
  hasOperatorRole(person: Person): boolean;
  operates(person: Person, item: { tenant?: string }): boolean;
  maySee(person: Person, call: Call): boolean;
  scopeOf(person: Person): { tenant?: string; owner?: string };
}

export function accessRules(services: AccessServices): Access {
  return {
    personOf: (identity) => signedInPerson(services, identity),
    owns,
    hasOperatorRole: (person) => hasOperatorRole(services, person),
    operates: (person, item) => operates(services, person, item),
    maySee: (person, call) => maySee(services, person, call),
    scopeOf: (person) => scopeOf(services, person),
  };
}
