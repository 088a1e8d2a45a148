import { type Asker, personOf, scopeOf, speaksFor } from "../access/person.ts";
import { isoTime } from "../access/views.ts";
import { audited } from "../ledger/audited.ts";
import { findSigned } from "../ledger/signed-records.ts";
import type { Decision } from "../model/api.ts";
import type { ClientSpan } from "../model/client-span.ts";
import { refuse } from "../model/errors.ts";
import type { Grant } from "../model/grant.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { influenceHold } from "../rules/approvals/requirements.ts";
import { type GrantRecord, type GrantTerms, grantKind, grantRecord, grantsInForce } from "../rules/grants/records.ts";
import { isWorkOf } from "./client-work.ts";
import { acting } from "./deciding.ts";

export function grantView(terms: GrantTerms): Grant {
  const { id, tool, principal, tenant, client, delegate, callId, grantedBy, same, under, used, times } = terms;
  return {
    ...{ id, tool, principal, tenant, client, delegate, callId, grantedBy, same, under, used, times },
    createdAt: isoTime(terms.createdAt),
    expiresAt: isoTime(terms.expiresAt),
    values: terms.holds.includes(influenceHold) ? terms.values : undefined,
  };
}

export async function listGrants(services: PipelineServices, asker: Asker): Promise<Grant[]> {
  const person = await personOf(services, asker);
  if (!person) return [];
  return (await grantsInForce(services, scopeOf(services, person))).map(({ body }) => grantView(body.terms));
}

/** Resolves false if the grant has changed since it was read. */
function storeRevoked(services: PipelineServices, record: GrantRecord, details: object): Promise<boolean> {
  const { terms } = record.body;
  const { audit, write } = audited(terms, "revoked", services.clock.now(), details);
  const revoked = grantRecord(services, { ...terms, revoked: true, audit }, record.version + 1);
  return services.ledger.write([{ type: "record", record: revoked }, write]);
}

/** A use and a revocation write the same record, so no call starts under a grant once this has been accepted. */
export function revokeGrant(services: PipelineServices, asker: Asker, id: string): Promise<Decision> {
  return acting(services, asker, "", async (person) => {
    for (;;) {
      const record = await findSigned<GrantTerms>(services, grantKind, id);
      const terms = record?.body.terms;
      if (!terms || !speaksFor(services, person, { id: terms.principal, tenant: terms.tenant })) {
        throw refuse("FORBIDDEN", say("no_such_grant"));
      }
      if (terms.revoked) throw refuse("CONFLICT", say("grant_revoked"));
      if (await storeRevoked(services, record, { by: person.name, operator: person.operator })) return {};
    }
  });
}

/** A grant knows its client only by name, and a new key may take the name of one that has ended. */
export async function revokeGrantsOf(services: PipelineServices, span: ClientSpan, reason: string): Promise<void> {
  for (;;) {
    const open: GrantRecord[] = [];
    for (const record of await grantsInForce(services, {})) {
      const { terms } = record.body;
      if (terms.client !== span.client) continue;
      // It belongs to whoever proposed the call, however late that was approved.
      if (await isWorkOf(services.ledger, span, (await services.ledger.get(terms.callId)) ?? terms)) open.push(record);
    }
    if (open.length === 0) return;
    for (const record of open) await storeRevoked(services, record, { reason });
  }
}
