import { nameOf } from "../../core/model/digest.ts";
import { displayNameOf, ownerOf, type Principal } from "../../core/model/principal.ts";
import type { Store } from "../../core/model/store.ts";
import { saveRecords } from "../../core/model/store.ts";
import { claimsKind, personNamed } from "./persons.ts";

/** What an issuer last said of someone. */
export interface StoredClaims {
  principal: Principal;
  statedAt: number;
  /** The names whose tokens have carried roles. Version 0.1.0 did not store it, nor anything that joins two names. */
  rolesFrom?: string[];
  /** Requesters from version 0.1.0 who may be this same person. */
  namesakes?: string[];
}

/** What one verified token says. */
export interface Statement {
  principal: Principal;
  statedAt: number;
  /** ISSUER#SUB. */
  name: string;
  hasRoles: boolean;
  /** The display name, login and address, from a token that can approve. */
  labels?: string[];
}

const holdsPerRead = 500;

export async function claimsOf(store: Store, id: string): Promise<StoredClaims | undefined> {
  return (await store.record<StoredClaims>(claimsKind, nameOf(id)))?.body;
}

/** Their claims, if no token of theirs has been seen since version 0.1.0, so that their other names are unknown. */
export async function unjoinedClaims(store: Store, id: string): Promise<StoredClaims | undefined> {
  const claims = id.includes("#") ? await claimsOf(store, id) : undefined;
  return claims && !claims.rolesFrom && !(await personNamed(store, id)) ? claims : undefined;
}

/** Until such a requester is seen again, only a matching name or login can show that an approver may be they. */
async function findNamesakes(store: Store, { tenant = "" }: Principal, labels: string[]): Promise<string[]> {
  const requesters = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const held = await store.findCalls({ tenant, states: ["held"], cursor, limit: holdsPerRead });
    for (const { principal } of held) requesters.add(principal);
    cursor = held[holdsPerRead - 1]?.id;
    if (!cursor) break;
  }
  const wanted = labels.map((label) => label.toLowerCase());
  const namesakes: string[] = [];
  for (const id of requesters) {
    const claims = await unjoinedClaims(store, id);
    const name = claims ? displayNameOf(claims.principal) : {};
    const theirs = claims
      ? [id.slice(id.indexOf("#") + 1), ...(typeof name === "string" ? [name] : Object.values(name))]
      : [];
    if (theirs.some((label) => wanted.includes(label.toLowerCase()))) namesakes.push(id);
  }
  return namesakes;
}

/** Whether the stored claims say more than this token can. */
function outranks(stored: StoredClaims, stated: Statement, oldestBelieved: number): boolean {
  // An older token never brings back a role that a newer one has lost. Within one second, the later use wins.
  if (stored.statedAt > stated.statedAt) return true;
  // A missing claim means no roles, except in a kind of token that has never carried them while another kind does.
  const { rolesFrom = [] } = stored;
  const isSilent = !stated.hasRoles && rolesFrom.length > 0 && !rolesFrom.includes(stated.name);
  return isSilent && stored.statedAt >= oldestBelieved && stored.principal.tenant === stated.principal.tenant;
}

/** Keeps the newest claims, and resolves to those. */
export async function remember(store: Store, stated: Statement, oldestBelieved: number): Promise<Principal> {
  const { principal, statedAt, name, hasRoles, labels } = stated;
  const id = nameOf(principal.id);
  for (;;) {
    const record = await store.record<StoredClaims>(claimsKind, id);
    const stored = record?.body;
    const rolesFrom = [...new Set([...(stored?.rolesFrom ?? []), ...(hasRoles ? [name] : [])])];
    const namesakes = stored?.namesakes ?? (labels && (await findNamesakes(store, principal, labels)));
    const shownAs = principal.attributes?.name ?? stored?.principal.attributes?.name;
    const newest =
      stored && outranks(stored, stated, oldestBelieved)
        ? stored
        : { principal: { ...principal, attributes: { ...principal.attributes, name: shownAs } }, statedAt };
    const body: StoredClaims = { principal: newest.principal, statedAt: newest.statedAt, rolesFrom, namesakes };
    if (JSON.stringify(stored) === JSON.stringify(body)) return body.principal;
    const next = { kind: claimsKind, id, version: (record?.version ?? 0) + 1, owner: ownerOf(body.principal), body };
    if (await saveRecords(store, [{ type: "record", record: next }])) return body.principal;
  }
}
