import type { Identity } from "../kernel.ts";
import type { Call, Requirement } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import { ownerOf, type Principal } from "../model/principal.ts";
import type { AccessServices } from "./identity.ts";
import { signedIn } from "./identity.ts";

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

/** Whether this person's signature would count towards the requirement, their sign-in aside. */
export function maySign(call: Call, requirement: Requirement, person: Principal): boolean {
  if ((person.tenant ?? "") !== call.tenant) return false;
  if (requirement.role === undefined) return person.id === call.principal;
  const isInvolved =
    person.id === call.principal || person.id === call.delegate || call.edit?.editors.includes(person.id);
  return !isInvolved && (person.roles?.includes(requirement.role) ?? false);
}

/** Whether the call's approval was meant for this person, whatever has become of it. */
export function isApprover(person: Person, call: Call): boolean {
  if (person.operator) return true;
  if (person.delegate !== undefined) return false;
  return call.approval?.requirements.some((requirement) => maySign(call, requirement, person.principal)) ?? false;
}

export function maySee(services: AccessServices, person: Person, call: Call): boolean {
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

/** This module's rules, for the layers above the core. They apply to runs and over HTTP as they do to calls. */
export interface Access {
  /** Undefined unless the principal, and whoever acts for them, both exist in one tenant. */
  personOf(identity: Identity): Promise<SignedInPerson | undefined>;
  owns(person: Person, item: { owner?: string }): boolean;
  hasOperatorRole(person: Person): boolean;
  operates(person: Person, item: { tenant?: string }): boolean;
  isApprover(person: Person, call: Call): boolean;
  maySee(person: Person, call: Call): boolean;
  scopeOf(person: Person): { tenant?: string; owner?: string };
}

export function accessRules(services: AccessServices): Access {
  return {
    personOf: (identity) => signedInPerson(services, identity),
    owns,
    hasOperatorRole: (person) => hasOperatorRole(services, person),
    operates: (person, item) => operates(services, person, item),
    isApprover,
    maySee: (person, call) => maySee(services, person, call),
    scopeOf: (person) => scopeOf(services, person),
  };
}
