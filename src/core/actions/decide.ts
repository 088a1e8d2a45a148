import { type Asker, isApprover, maySign, operates, owns, type Person, personOf } from "../access/person.ts";
import { approvalOf } from "../access/views.ts";
import type { Step } from "../ledger/ledger.ts";
import { cancelStep } from "../ledger/steps.ts";
import type { Approval, Decision } from "../model/api.ts";
import type { Call, Requirement, StoredApproval } from "../model/call.ts";
import { plainError, refuse } from "../model/errors.ts";
import { callIdOf } from "../model/ids.ts";
import { ownerOf } from "../model/principal.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { isIntact, sign, unmetRequirements } from "../rules/approvals/credential.ts";
import { hasExpired } from "../rules/approvals/recheck.ts";
import { isRecentEnough } from "../rules/approvals/requirements.ts";
import { cleanReason, deciding } from "./deciding.ts";

/** The call's approval, if it can still be decided. */
export function openApproval({ clock }: PipelineServices, call: Call): StoredApproval {
  if (call.state === "expired" || hasExpired(call, clock.now())) throw refuse("EXPIRED", "This approval has expired.");
  if (call.state === "held") return call.approval;
  if (call.state === "cancelled")
    throw refuse("CANCELLED", `This call was ${call.replacedBy ? "replaced by an edit" : "cancelled"}.`);
  throw refuse("CONFLICT", call.approval ? "This approval has already been decided." : "This call awaits no approval.");
}

export function checkDigest(approval: StoredApproval, digest: unknown): void {
  if (digest !== approval.digest)
    throw refuse("CONFLICT", "The digest is not that of this approval. Look at it again.");
}

/** The requirements that this person's signature would bring closer. */
async function awaitedFrom(
  services: PipelineServices,
  person: Person,
  call: Call,
  approval: StoredApproval,
): Promise<Requirement[]> {
  if (person.operator) return approval.requirements;
  if (!isApprover(person, call) || approval.signatures.some(({ by }) => by === person.name)) return [];
  const unmet =
    approval.signatures.length === 0 ? approval.requirements : await unmetRequirements(services, call, approval);
  return unmet.filter((requirement) => maySign(call, requirement, person.principal));
}

function checkApprover(person: Person, call: Call): void {
  if (!call.approval || isApprover(person, call)) return;
  const who = call.approval.requirements.map(({ role }) =>
    role ? `someone else with the role "${role}"` : "the requester",
  );
  throw refuse("FORBIDDEN", `This call must be decided by ${who.join(" and ")}, signed in as themselves.`);
}

async function signatureStep(services: PipelineServices, person: Person, call: Call, digest: unknown): Promise<Step> {
  checkApprover(person, call);
  const approval = openApproval(services, call);
  checkDigest(approval, digest);
  if (!isIntact(services, call, approval)) {
    throw refuse("FORBIDDEN", "The stored call is not the one that was held, or it was signed with another secret.");
  }
  const awaited = await awaitedFrom(services, person, call, approval);
  if (awaited.length === 0)
    throw refuse("CONFLICT", "This approval does not await your signature; it awaits someone else's.");
  const { name: by, operator } = person;
  const at = services.clock.now();
  const signedInAt = operator ? undefined : person.signedInAt;
  // One signature counts for all that its signer is asked for, and cannot be given again after a fresh sign-in.
  if (!operator && !awaited.every((requirement) => isRecentEnough(requirement, signedInAt, at))) {
    throw refuse("FORBIDDEN", "This approval needs a recent sign-in. Sign in again, then approve.");
  }
  const signed = {
    ...approval,
    signatures: [...approval.signatures, sign(services, approval, { by, at, operator, signedInAt })],
  };
  const details = { by, operator, digest: approval.digest };
  if ((await unmetRequirements(services, call, signed)).length > 0)
    return { event: "signed", details, set: { approval: signed } };
  const dueAt = Math.max(at, call.notBefore ?? 0);
  return {
    event: "approved",
    details,
    to: { state: "ready", notBefore: call.notBefore },
    set: { approval: { ...signed, decidedAt: at }, dueAt },
  };
}

/** Only marks the call ready. Whichever runtime has its tool checks it again and runs it. */
export function approve(services: PipelineServices, asker: Asker, id: string, digest: unknown): Promise<Decision> {
  return deciding(services, asker, id, async (person, held) => {
    await services.ledger.update(held, (call) => signatureStep(services, person, call, digest));
    return {};
  });
}

export function reject(services: PipelineServices, asker: Asker, id: string, given: unknown): Promise<Decision> {
  return deciding(services, asker, id, async (person, held) => {
    const reason = cleanReason(given);
    await services.ledger.update(held, (call) => {
      checkApprover(person, call);
      const approval = { ...openApproval(services, call), decidedAt: services.clock.now() };
      const error = plainError(call.id, "REJECTED", `A person rejected this call${reason ? `: ${reason}` : "."}`);
      const details = { by: person.name, operator: person.operator, reason, error };
      return { event: "rejected", details, to: { state: "denied", error }, set: { approval } };
    });
    return {};
  });
}

export function cancel(services: PipelineServices, asker: Asker, id: string, given: unknown): Promise<Decision> {
  return deciding(services, asker, id, async (person, row) => {
    if (!owns(person, row) && !operates(services, person, row)) {
      throw refuse("FORBIDDEN", "Only the requester or an operator can cancel a call. An approver rejects it.");
    }
    const reason = cleanReason(given);
    const details = { by: person.name, operator: person.operator, reason };
    await services.ledger.update(await services.ledger.final(row), (call) => {
      const step = cancelStep(call, `The call was cancelled${reason ? `: ${reason}` : "."}`, details);
      if (!step) throw refuse("CONFLICT", "The call has been sent or has ended, so it cannot be cancelled.");
      return step;
    });
    return {};
  });
}

/** Cancels every unsent call of a client or a tool. */
export async function withdrawAll(
  { ledger }: Pick<PipelineServices, "ledger">,
  which: { client: string } | { tool: string },
  reason: string,
): Promise<number> {
  const tool = "tool" in which ? which.tool : undefined;
  let withdrawn = 0;
  // Queued calls go first, or the end of the call before them would set them running.
  for (const states of [["checking"], ["held", "ready"]] as const) {
    for await (const open of ledger.scan({ states, tool })) {
      if ("client" in which && open.client !== which.client) continue;
      const { state } = await ledger.update(open, (call) => cancelStep(call, reason, { reason }));
      if (state === "cancelled") withdrawn += 1;
    }
  }
  return withdrawn;
}

export function pageLimit(limit: number | undefined, byDefault: number): number {
  if (limit === undefined) return byDefault;
  if (Number.isInteger(limit) && limit >= 1 && limit <= 1000) return limit;
  throw new RangeError("limit must be a whole number from 1 to 1000.");
}

export async function approvalsFor(
  services: PipelineServices,
  asker: Asker,
  page: { cursor?: string; limit?: number },
): Promise<Approval[]> {
  const limit = pageLimit(page.limit, 200);
  const person = await personOf(services, asker);
  if (!person) return [];
  const principal = person.operator ? undefined : person.principal;
  const scope =
    principal && (principal.roles?.length ? { tenant: principal.tenant ?? "" } : { owner: ownerOf(principal) });
  const approvals: Approval[] = [];
  for await (const call of services.ledger.scan({ ...scope, states: ["held"], cursor: callIdOf(page.cursor) })) {
    if (!call.approval || hasExpired(call, services.clock.now())) continue;
    if ((await awaitedFrom(services, person, call, call.approval)).length === 0) continue;
    if (approvals.push(approvalOf(call, call.approval)) === limit) break;
  }
  return approvals;
}
