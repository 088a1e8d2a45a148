import type { Clock } from "../model/clock.ts";
import { canonicalJson } from "../model/digest.ts";
import type { RecordQuery, StoredRecord } from "../model/store.ts";
import type { DataKey } from "./data-key.ts";
import type { Ledger } from "./ledger.ts";

export interface SignedServices {
  ledger: Ledger;
  dataKey: DataKey;
  clock: Clock;
}

/** The body of a record that confers a right. Someone who can only write to the store can neither make nor widen one. */
export type Signed<Terms> = { terms: Terms; mac: string };

const pageSize = 200;

export function signed<Terms>(dataKey: DataKey, kind: string, terms: Terms): Signed<Terms> {
  return { terms, mac: dataKey.sign(kind, canonicalJson(terms)) };
}

function isGenuine(dataKey: DataKey, { kind, id, body }: StoredRecord<Signed<{ id: string }>>): boolean {
  return body?.terms?.id === id && dataKey.verifies(body.mac, kind, canonicalJson(body.terms));
}

/** The genuine records that were made after `madeAfter`, newest first. Ids sort by time, so older ones are not read. */
export async function recentRecords<Terms extends { id: string; createdAt: number }>(
  { ledger: { store }, dataKey }: SignedServices,
  query: Omit<RecordQuery, "limit">,
  madeAfter: number,
): Promise<StoredRecord<Signed<Terms>>[]> {
  const found: StoredRecord<Signed<Terms>>[] = [];
  for (let cursor: string | undefined; ; ) {
    const page = await store.findRecords<Signed<Terms>>({ ...query, order: "newest", cursor, limit: pageSize });
    const genuine = page.filter((record) => isGenuine(dataKey, record));
    const recent = genuine.filter(({ body }) => body.terms.createdAt > madeAfter);
    found.push(...recent);
    if (page.length < pageSize || recent.length < genuine.length) return found;
    cursor = page.at(-1)?.id;
  }
}

/** The genuine record that someone's text names, if there is one. */
export async function findSigned<Terms extends { id: string }>(
  { ledger: { store }, dataKey }: SignedServices,
  kind: string,
  id: unknown,
): Promise<StoredRecord<Signed<Terms>> | undefined> {
  const record =
    typeof id === "string" && /^\w{1,64}$/.test(id) ? await store.record<Signed<Terms>>(kind, id) : undefined;
  return record && isGenuine(dataKey, record) ? record : undefined;
}
