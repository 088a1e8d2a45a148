import { type Asker, hasOperatorRole, type Person, personOf } from "../access/person.ts";
import { isoTime } from "../access/views.ts";
import type { Decision } from "../model/api.ts";
import { refuse } from "../model/errors.ts";
import type { Pause, PauseRequest } from "../model/pause.ts";
import type { Write } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import type { StoredPause } from "../rules/pauses.ts";
import { asStoreError } from "../scheduling/persist.ts";
import { checkFields, type FieldRule, isText } from "../tools/field-rules.ts";
import { acting, cleanReason } from "./deciding.ts";
import { checkPauseNames } from "./pause-names.ts";

const wakesPerCommit = 100;

const name: FieldRule = ["text of at most 1,000 characters", (value) => isText(value) && String(value).length <= 1000];
const requestRules: Record<keyof PauseRequest, FieldRule> = {
  tool: name,
  source: name,
  principal: name,
  client: name,
  reason: ["text", (value) => typeof value === "string"],
};

function viewOf({ audit: _audit, until: _until, since, ...pause }: StoredPause): Pause {
  return { ...pause, since: isoTime(since) };
}

/** The tenant that an operator is confined to. Someone with the store and its secret is confined to none. */
function tenantOperatedBy(services: PipelineServices, person: Person | undefined): string | undefined {
  if (!person || !hasOperatorRole(services, person)) throw refuse("FORBIDDEN", say("not_yours_to_pause"));
  return person.operator ? undefined : (person.principal.tenant ?? "");
}

/** Throws its refusal, so that a caller who looks at nothing but the id cannot believe that calls have stopped. */
export async function pause(services: PipelineServices, asker: Asker, request: PauseRequest): Promise<Pause> {
  const person = await personOf(services, asker);
  const tenant = tenantOperatedBy(services, person);
  checkFields("pause", request, requestRules, []);
  await checkPauseNames(services, request, tenant);
  const { tool, source, principal, client } = request;
  const reason = cleanReason(request.reason);
  const wanted = { id: services.newId("pause"), tool, source, principal, client, reason, tenant };
  return viewOf(await services.pauses.add(wanted, { by: person?.name ?? "", operator: person?.operator }));
}

async function wakeCallsBehind({ ledger, clock }: PipelineServices, pauseId: string): Promise<void> {
  const wakes: Write[] = [];
  for await (const { id, pausedBy } of ledger.scan({ states: ["ready"] })) {
    if (pausedBy?.id === pauseId) wakes.push({ type: "wake", waker: { kind: "call", id }, at: clock.now() });
    if (wakes.length === wakesPerCommit) await ledger.write(wakes.splice(0));
  }
  if (wakes.length > 0) await ledger.write(wakes);
}

export function resume(services: PipelineServices, asker: Asker, id: string): Promise<Decision> {
  return acting(services, asker, "", async (person) => {
    const tenant = tenantOperatedBy(services, person);
    await services.pauses.end(id, { by: person.name, operator: person.operator }, tenant);
    // The pause has ended whether or not this succeeds: a paused call also looks again by itself.
    await wakeCallsBehind(services, id).catch((error) => services.report(asStoreError(error)));
    return {};
  });
}

/** Everyone may know what stops their own calls. */
export async function listPauses(services: PipelineServices, asker: Asker): Promise<Pause[]> {
  const person = await personOf(services, asker);
  if (!person) return [];
  const isShown = ({ tenant, principal }: StoredPause): boolean => {
    if (person.operator) return true;
    if (tenant !== undefined && tenant !== (person.principal.tenant ?? "")) return false;
    return principal === undefined || principal === person.principal.id || hasOperatorRole(services, person);
  };
  return (await services.pauses.inForce()).filter(isShown).map(viewOf);
}
