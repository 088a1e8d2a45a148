import { recentRecords, type Signed, type SignedServices, signed } from "../../ledger/signed-records.ts";
import type { ChainHead } from "../../model/audit-event.ts";
import { digestOf, nameOf } from "../../model/digest.ts";
import type { Grant, SinkValue } from "../../model/grant.ts";
import { isRecord, type Json } from "../../model/json.ts";
import type { RecordQuery, StoredRecord } from "../../model/store.ts";

export const grantKind = "grant";
export const longestGrantMs = 30 * 24 * 60 * 60 * 1000;

export interface GrantTerms extends Omit<Grant, "createdAt" | "expiresAt" | "values"> {
  owner: string;
  fingerprint: string;
  createdAt: number;
  expiresAt: number;
  /** The requester's holds that it lifts, as `OwnHold` names them. */
  holds: string[];
  /** `same` has the values as they were shown. These are digests of them as they ran. */
  sameDigests: Record<string, string>;
  values: SinkValue[];
  revoked?: true;
  audit: ChainHead;
}

export type GrantRecord = StoredRecord<Signed<GrantTerms>>;

/** The label under which one principal's grants for one tool are found. */
export function grantLabel(owner: string, tool: string): string {
  return nameOf(owner, tool);
}

function hasEnded({ revoked, used, times = Number.POSITIVE_INFINITY }: GrantTerms): boolean {
  return revoked === true || used >= times;
}

export function grantRecord({ dataKey }: SignedServices, terms: GrantTerms, version: number): GrantRecord {
  const { id, owner, tool, tenant = "", expiresAt: closedAt } = terms;
  const state = hasEnded(terms) ? undefined : grantLabel(owner, tool);
  return { kind: grantKind, id, version, owner, tenant, state, closedAt, body: signed(dataKey, grantKind, terms) };
}

/** Those that can still be used, newest first. */
export async function grantsInForce(
  services: SignedServices,
  scope: Pick<RecordQuery, "owner" | "state" | "tenant">,
): Promise<GrantRecord[]> {
  const now = services.clock.now();
  const records = await recentRecords<GrantTerms>(services, { kind: grantKind, ...scope }, now - longestGrantMs);
  return records.filter(({ body: { terms } }) => !hasEnded(terms) && now < terms.expiresAt);
}

/** The value at a dotted path. An argument's own name may have a dot in it. */
export function valueAt(input: Json | undefined, path: string): Json | undefined {
  const member = (value: Json | undefined, name: string): Json | undefined =>
    (isRecord(value) || Array.isArray(value)) && Object.hasOwn(value, name)
      ? (value as Record<string, Json>)[name]
      : undefined;
  return member(input, path) ?? path.split(".").reduce(member, input);
}

/** An absent value has a digest too, so that adding one is a difference. */
export function digestAt(input: Json, path: string): string {
  const value = valueAt(input, path);
  return digestOf(value === undefined ? [] : [value]);
}
