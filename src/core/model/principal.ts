import { nameOf } from "./digest.ts";
import { isLocalized, type Localized } from "./text/language.ts";

/** Who a call is made for. It comes from the host's login, never from model output. */
export interface Principal {
  id: string;
  tenant?: string;
  roles?: readonly string[];
  /** `name` is what people see in place of the id: text, or text by language. */
  attributes?: Readonly<Record<string, unknown>>;
  /** Other ids under which this same person has acted. They can't approve what they asked for under any of them. */
  aliases?: readonly string[];
}

export function displayNameOf({ id, attributes }: Principal): Localized {
  return isLocalized(attributes?.name) ? attributes.name : id;
}

/** Whether `id` names this person, under any of their ids. */
export function isKnownAs(person: Principal, id: string | undefined): boolean {
  return id !== undefined && (person.id === id || (person.aliases?.includes(id) ?? false));
}

/** The stored name of one principal in one tenant. Everything that a principal owns is filed under it. */
export function ownerOf(principal: Pick<Principal, "id" | "tenant">): string {
  return nameOf(principal.tenant ?? "", principal.id);
}

/** The stored name of a conversation. Two principals who pick the same id get different conversations. */
export function streamOf(owner: string, conversation: string): string {
  return owner + nameOf(conversation);
}

/** Who acts. Calls run as, and belong to, the principal `id`. It is plain JSON, so a run can store it. */
export interface Identity {
  id: string;
  delegate?: string;
  client?: string;
  signedInAt?: number;
}
