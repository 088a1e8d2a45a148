import { type Asker, approverIn, operates, owns, type Person } from "../access/person.ts";
import type { Step } from "../ledger/ledger.ts";
import { cancelStep } from "../ledger/steps.ts";
import type { Decision } from "../model/api.ts";
import type { Call, Signature, StoredApproval } from "../model/call.ts";
import type { ClientSpan } from "../model/client-span.ts";
import { plainError, refuse } from "../model/errors.ts";
import type { Grant, Remember } from "../model/grant.ts";
import { say } from "../model/text/phrase.ts";
import type { Told } from "../model/text/reader.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { isIntact, sign, tallySignatures } from "../rules/approvals/credential.ts";
import { progressFields } from "../rules/approvals/progress.ts";
import { hasExpired } from "../rules/approvals/recheck.ts";
import { isRecentEnough } from "../rules/approvals/requirements.ts";
import { turnOf } from "../rules/approvals/tally.ts";
import { makeGrant } from "../rules/grants/make.ts";
import { isWorkOf } from "./client-work.ts";
import { cleanReason, deciding } from "./deciding.ts";
import { grantView, revokeGrantsOf } from "./grants.ts";

const mostAtOnce = 1000;

/** The call's approval, if it can still be decided. */
export function openApproval({ clock }: PipelineServices, call: Call): StoredApproval {
  if (call.state === "expired" || (call.state === "held" && hasExpired(call, clock.now()))) {
    throw refuse("EXPIRED", say("approval_expired"));
  }
  if (call.state === "held") return call.approval;
  if (call.state === "cancelled") throw refuse("CANCELLED", say(call.replacedBy ? "was_replaced" : "was_cancelled"));
  throw refuse("CONFLICT", call.approval ? say("already_decided") : say("awaits_no_approval"));
}

export function checkDigest(approval: StoredApproval, digest: unknown): void {
  if (digest !== approval.digest) throw refuse("CONFLICT", say("stale_digest"));
}

/** Refuses anyone for whom the approval is not meant. Gives what the audit records of the one for whom it is. */
export function checkApprover(
  { clock }: PipelineServices,
  person: Person,
  call: Call,
  steps: "any" | "reached",
): Step["details"] {
  if (person.operator || !call.approval) return { by: person.name, operator: person.operator };
  const capacity = approverIn(person, call, clock.now(), steps);
  if (capacity) return { by: person.name, for: capacity.inPlaceOf?.id, cover: capacity.coverId };
  if (approverIn(person, call, clock.now(), "any")) throw refuse("FORBIDDEN", say("not_your_turn"));
  throw refuse("FORBIDDEN", say("not_an_approver", { requirements: call.approval.requirements }));
}

/** The signature that this person may give now. */
async function signatureBy(
  services: PipelineServices,
  person: Person,
  call: Call,
  approval: StoredApproval,
): Promise<{ terms: Omit<Signature, "mac">; cover?: string }> {
  if (person.operator) return { terms: { by: person.name, at: services.clock.now(), operator: true } };
  const tally = await tallySignatures(services, call, approval);
  const { name: by, signedInAt } = person;
  const at = services.clock.now();
  const turn = turnOf(call, approval, tally, person, at);
  if (!turn) throw refuse("CONFLICT", say("awaits_another"));
  // The signature may come to meet any of these, and cannot be given again after a fresh sign-in.
  if (!turn.requirements.every((requirement) => isRecentEnough(requirement, signedInAt, at))) {
    throw refuse("FORBIDDEN", say("needs_recent_sign_in"));
  }
  const { inPlaceOf, coverId } = turn.capacity;
  return { terms: { by, at, signedInAt, step: tally.step, for: inPlaceOf?.id }, cover: coverId };
}

async function signatureStep(services: PipelineServices, person: Person, call: Call, digest: unknown): Promise<Step> {
  checkApprover(services, person, call, "any");
  const approval = openApproval(services, call);
  checkDigest(approval, digest);
  if (!isIntact(services, call, approval)) {
    throw refuse("FORBIDDEN", say("held_call_altered"));
  }
  const { terms, cover } = await signatureBy(services, person, call, approval);
  const { by, at, operator, step } = terms;
  const signed = { ...approval, signatures: [...approval.signatures, sign(services, approval, terms)] };
  const tally = await tallySignatures(services, call, signed);
  const set = progressFields(call, signed, tally, at);
  const details = { by, operator, for: terms.for, cover, step, digest: approval.digest };
  if (!tally.isMet) return { event: "signed", details, set };
  // Not `at`: behind a backlog, a sweep looks first at what has only just come due.
  const dueAt = Math.max(services.clock.now(), call.notBefore ?? 0);
  return {
    event: "approved",
    details,
    to: { state: "ready", notBefore: call.notBefore },
    set: { approval: { ...set.approval, decidedAt: at }, awaited: undefined, dueAt },
  };
}

/** Only marks the call ready. Whichever runtime has its tool checks it again and runs it. */
export function approve(
  services: PipelineServices,
  asker: Asker,
  id: string,
  { digest, remember }: { digest?: unknown; remember?: Remember },
): Promise<Decision<{ grant?: Grant }>> {
  return deciding(services, asker, id, async (person, held) => {
    let grant: Grant | undefined;
    await services.ledger.update(held, async (call) => {
      const step = await signatureStep(services, person, call, digest);
      if (remember === undefined) return step;
      if (!person.operator && !owns(person, call)) throw refuse("FORBIDDEN", say("not_yours_to_remember"));
      const author = { by: person.name, operator: person.operator };
      const { terms, writes } = makeGrant(services, call, openApproval(services, call), remember, author);
      grant = grantView(terms);
      return { ...step, details: { ...step.details, grants: [terms.id] }, writes };
    });
    return grant ? { grant } : {};
  });
}

/** A refusal of one stops none of the others. */
export async function approveAll(
  services: PipelineServices,
  asker: Asker,
  seen: readonly { id: string; digest: string }[],
): Promise<Decision[]> {
  if (!Array.isArray(seen) || seen.length > mostAtOnce) {
    throw new TypeError(`approveAll takes a list of at most ${mostAtOnce} { id, digest }.`);
  }
  const decisions: Decision[] = [];
  for (const each of seen) decisions.push(await approve(services, asker, each?.id, { digest: each?.digest }));
  return decisions;
}

export function reject(
  services: PipelineServices,
  asker: Asker,
  id: string,
  { reason: given, digest }: { reason?: unknown; digest?: unknown },
): Promise<Decision> {
  return deciding(services, asker, id, async (person, held) => {
    const reason = cleanReason(given);
    await services.ledger.update(held, (call) => {
      const decider = checkApprover(services, person, call, "reached");
      const approval = { ...openApproval(services, call), decidedAt: services.clock.now() };
      if (digest !== undefined) checkDigest(approval, digest);
      const error = plainError(call.id, "REJECTED", say("rejected", { reason }));
      return {
        event: "rejected",
        details: { ...decider, reason, error },
        to: { state: "denied", error },
        set: { approval },
      };
    });
    return {};
  });
}

export function cancel(services: PipelineServices, asker: Asker, id: string, given: unknown): Promise<Decision> {
  return deciding(services, asker, id, async (person, row) => {
    if (!owns(person, row) && !operates(services, person, row)) {
      throw refuse("FORBIDDEN", say("not_yours_to_cancel"));
    }
    const reason = cleanReason(given);
    const details = { by: person.name, operator: person.operator, reason };
    await services.ledger.update(await services.ledger.final(row), (call) => {
      const step = cancelStep(call, say("cancelled", { reason }), details);
      if (!step) throw refuse("CONFLICT", say("too_late_to_cancel"));
      return step;
    });
    return {};
  });
}

/** Cancels every unsent call of a client, a tool or an upstream. */
export async function withdrawAll(
  services: PipelineServices,
  which: ClientSpan | { tool: string } | { binding: string },
  reason: Told,
): Promise<number> {
  const { ledger } = services;
  const tool = "tool" in which ? which.tool : undefined;
  let withdrawn = 0;
  // Queued calls go first, or the end of the call before them would set them running.
  for (const states of [["checking"], ["held", "ready"]] as const) {
    for await (const open of ledger.scan({ states, tool })) {
      if ("client" in which && !(await isWorkOf(ledger, which, open))) continue;
      if ("binding" in which && open.binding !== which.binding) continue;
      // The client's workflows are cancelled with it, and must still take back what they had done.
      if ("client" in which && open.undoes && open.runId) continue;
      const { state } = await ledger.update(open, (call) => cancelStep(call, reason, { reason: reason.message }));
      if (state === "cancelled") withdrawn += 1;
    }
  }
  // Last, since an approval of one of those calls could still have made a grant.
  if ("client" in which) await revokeGrantsOf(services, which, reason.message);
  return withdrawn;
}
