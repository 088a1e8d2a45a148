import { type CoverTerms, coverKind, coverRecord, coversAmong, longestCoverMs } from "../access/cover.ts";
import { findPrincipal } from "../access/identity.ts";
import { type Asker, hasOperatorRole, type Person, personOf, speaksFor } from "../access/person.ts";
import { isoTime } from "../access/views.ts";
import { audited } from "../ledger/audited.ts";
import { findSigned } from "../ledger/signed-records.ts";
import type { Decision } from "../model/api.ts";
import { emptyChain } from "../model/audit-event.ts";
import type { Cover, CoverRequest } from "../model/cover.ts";
import { refuse } from "../model/errors.ts";
import { ownerOf } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { checkFields, type FieldRule, isText } from "../tools/field-rules.ts";
import { acting } from "./deciding.ts";

const mostCovers = 20;
const timeWithZone = /^\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)$/;

const id: FieldRule = ["a principal's id", isText];
const time: FieldRule = [
  'a Date, epoch milliseconds, or a time with its zone, such as "2027-01-31T18:00:00+08:00"',
  (value) =>
    (value instanceof Date || typeof value === "number" || (typeof value === "string" && timeWithZone.test(value))) &&
    !Number.isNaN(new Date(value).getTime()),
];
const requestRules: Record<keyof CoverRequest, FieldRule> = {
  by: id,
  for: id,
  tenant: ["text", isText],
  from: time,
  until: time,
};

/** Acting for someone lends their calls, and not their right to sign. */
function inPerson(person: Person): void {
  if (!person.operator && person.delegate !== undefined) throw refuse("FORBIDDEN", say("cover_in_person"));
}

function viewOf({ id, tenant, for: absent, by, setBy, from, until }: CoverTerms): Cover {
  return { id, for: absent, by, tenant: tenant || undefined, from: isoTime(from), until: isoTime(until), setBy };
}

/** Who is away, who stands in, and their tenant. */
async function partiesOf(
  services: PipelineServices,
  person: Person,
  request: CoverRequest,
): Promise<Pick<CoverTerms, "for" | "by" | "tenant">> {
  const absent = request.for ?? (person.operator ? undefined : person.principal.id);
  if (absent === undefined) throw refuse("INVALID_ARGUMENT", say("cover_needs_absent"));
  if (absent === request.by) throw refuse("INVALID_ARGUMENT", say("cover_for_self"));
  const found = await Promise.all([absent, request.by].map((each) => findPrincipal(services, each)));
  const tenant = (person.operator ? (request.tenant ?? found[0]?.tenant) : person.principal.tenant) ?? "";
  if (!speaksFor(services, person, { id: absent, tenant })) {
    throw refuse("FORBIDDEN", say("cover_for_another"));
  }
  // An operator who could name themselves would gain any approver's rights.
  if (!person.operator && request.by === person.principal.id) {
    throw refuse("FORBIDDEN", say("cover_by_self"));
  }
  // The command line's process has no directory. Both people are looked up again whenever the cover is used.
  const isUnchecked = person.operator && found.every((each) => each === undefined);
  if (!isUnchecked && !found.every((each) => each && (each.tenant ?? "") === tenant)) {
    throw refuse("INVALID_ARGUMENT", say("cover_strangers"));
  }
  return { for: absent, by: request.by, tenant };
}

export function arrangeCover(
  services: PipelineServices,
  asker: Asker,
  request: CoverRequest,
): Promise<Decision<Cover>> {
  return acting(services, asker, "", async (person) => {
    inPerson(person);
    checkFields("cover", request, requestRules, ["by", "until"]);
    const parties = await partiesOf(services, person, request);
    const now = services.clock.now();
    const [from, until] = [new Date(request.from ?? now).getTime(), new Date(request.until).getTime()];
    if (until <= Math.max(from, now) || until > now + longestCoverMs) {
      throw refuse("INVALID_ARGUMENT", say("cover_period"));
    }
    const owner = ownerOf({ id: parties.for, tenant: parties.tenant });
    if ((await coversAmong(services, { owner })).length >= mostCovers) {
      throw refuse("CONFLICT", say("too_many_covers", { count: mostCovers }));
    }
    const made = { id: services.newId("cover"), ...parties, setBy: person.name, createdAt: now, from, until };
    const details = { by: person.name, operator: person.operator, for: made.for, coveredBy: made.by, from, until };
    const { audit, write } = audited({ id: made.id, audit: emptyChain }, "cover_arranged", now, details);
    const terms = { ...made, audit };
    await services.ledger.write([{ type: "record", record: coverRecord(services, terms, 1) }, write]);
    return viewOf(terms);
  });
}

/** Either of the two people may end it. What was signed under it still counts. */
export function endCover(services: PipelineServices, asker: Asker, id: string): Promise<Decision> {
  return acting(services, asker, "", async (person) => {
    inPerson(person);
    for (;;) {
      const record = await findSigned<CoverTerms>(services, coverKind, id);
      const terms = record?.body.terms;
      if (!terms || ![terms.for, terms.by].some((each) => speaksFor(services, person, { ...terms, id: each }))) {
        throw refuse("FORBIDDEN", say("no_such_cover"));
      }
      const now = services.clock.now();
      if (terms.until <= now) throw refuse("CONFLICT", say("cover_ended"));
      const { audit, write } = audited(terms, "cover_ended", now, { by: person.name, operator: person.operator });
      // Zero is in the past for a node whose clock is behind, too.
      const ended = { ...coverRecord(services, { ...terms, until: 0, audit }, record.version + 1), closedAt: now };
      if (await services.ledger.write([{ type: "record", record: ended }, write])) return {};
    }
  });
}

export async function listCovers(services: PipelineServices, asker: Asker): Promise<Cover[]> {
  const person = await personOf(services, asker);
  if (!person) return [];
  const scopes = person.operator
    ? [{}]
    : hasOperatorRole(services, person)
      ? [{ tenant: person.principal.tenant ?? "" }]
      : [{ owner: ownerOf(person.principal) }, { state: ownerOf(person.principal) }];
  const covers = await Promise.all(scopes.map((scope) => coversAmong(services, scope)));
  return covers.flat().map(viewOf);
}
