import { recentRecords, type Signed, type SignedServices, signed } from "../ledger/signed-records.ts";
import type { ChainHead } from "../model/audit-event.ts";
import { ownerOf } from "../model/principal.ts";
import type { RecordQuery, StoredRecord } from "../model/store.ts";
import { type AccessServices, findPrincipal } from "./identity.ts";
import type { Person } from "./person.ts";
import type { Capacity } from "./signers.ts";

export const coverKind = "cover";
export const longestCoverMs = 366 * 24 * 60 * 60 * 1000;

export interface CoverTerms {
  id: string;
  tenant: string;
  for: string;
  by: string;
  setBy: string;
  createdAt: number;
  from: number;
  until: number;
  audit: ChainHead;
}

export type CoverRecord = StoredRecord<Signed<CoverTerms>>;

/** It belongs to the one who is away, and is listed under the one who stands in. */
export function coverRecord({ dataKey }: SignedServices, terms: CoverTerms, version: number): CoverRecord {
  const { id, tenant, until } = terms;
  const [owner, state] = [terms.for, terms.by].map((person) => ownerOf({ id: person, tenant }));
  return {
    kind: coverKind,
    id,
    version,
    owner,
    state,
    tenant,
    closedAt: until,
    body: signed(dataKey, coverKind, terms),
  };
}

/** Those that have not ended, including those that have yet to begin. */
export async function coversAmong(
  services: SignedServices,
  scope: Pick<RecordQuery, "owner" | "state" | "tenant">,
): Promise<CoverTerms[]> {
  const now = services.clock.now();
  const records = await recentRecords<CoverTerms>(services, { kind: coverKind, ...scope }, now - longestCoverMs);
  return records.map(({ body }) => body.terms).filter(({ until }) => until > now);
}

/** Adds those whom the person covers directly: cover does not pass along a chain. */
export async function withCovers(services: AccessServices & SignedServices, person: Person): Promise<Person> {
  if (person.operator || person.delegate !== undefined) return person;
  const { id, tenant = "" } = person.principal;
  const covers: Capacity[] = [];
  for (const cover of await coversAmong(services, { state: ownerOf(person.principal) })) {
    if (cover.by !== id || cover.tenant !== tenant || cover.from > services.clock.now()) continue;
    const inPlaceOf = await findPrincipal(services, cover.for);
    if (inPlaceOf) covers.push({ person: person.principal, inPlaceOf, coverId: cover.id });
  }
  return { ...person, covers };
}
