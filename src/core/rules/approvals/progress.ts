import { isEscalated, waitingSince } from "../../access/signers.ts";
import type { Step } from "../../ledger/ledger.ts";
import type { AwaitingReason, Requirement, RequirementProgress } from "../../model/approval-rule.ts";
import { awaitedPerson, awaitedRole } from "../../model/awaited.ts";
import type { ApprovalProgress, Call, StoredApproval } from "../../model/call.ts";
import type { Tally } from "./tally.ts";

/** Reminders stop after this many for one step, so that an approval's audit chain stays bounded. */
const mostReminders = 30;

function keysOf(
  call: Call,
  { role, people = [call.principal] }: { role?: string; people?: readonly string[] },
): string[] {
  return role === undefined ? people.map((id) => awaitedPerson(call.tenant, id)) : [awaitedRole(call.tenant, role)];
}

/** When the call next needs a look: an escalation, a reminder or its expiry. */
function nextLookAt(approval: StoredApproval, { requirements, remindAt }: ApprovalProgress, now: number): number {
  const escalations = approval.requirements.flatMap((requirement, place) => {
    const { state, escalated } = requirements[place] ?? {};
    if (!requirement.escalate || state !== "waiting" || escalated) return [];
    return waitingSince(approval, requirement, now) + requirement.escalate.afterMs;
  });
  return Math.ceil(Math.min(approval.expiresAt, remindAt ?? approval.expiresAt, ...escalations));
}

/** Notes that the awaited signers are to be told, which also puts off their next reminder. */
function told(approval: StoredApproval, why: AwaitingReason, now: number): Omit<ApprovalProgress, "requirements"> {
  const { progress, remindEveryMs } = approval;
  const reminders = why === "reminder" ? (progress?.reminders ?? 0) + 1 : 0;
  const remindAt = remindEveryMs !== undefined && reminders < mostReminders ? now + remindEveryMs : undefined;
  return { step: progress?.step, notices: (progress?.notices ?? 0) + 1, why, reminders, remindAt };
}

/** The fields of a held call that follow from its tally: where it stands, whom it awaits, and when to look again. */
export function progressFields(
  call: Call,
  approval: StoredApproval,
  { isMet, step, assigned, open }: Tally,
  now: number,
): { approval: StoredApproval; awaited: string[]; dueAt: number } {
  const before = approval.progress;
  const requirements = approval.requirements.map((requirement, place): RequirementProgress => {
    const signedBy = assigned[place]?.map(({ person }) => person.id) ?? [];
    if (isMet || signedBy.length >= requirement.count) return { state: "met", signedBy };
    if (requirement.step !== undefined && requirement.step !== step) return { state: "later", signedBy };
    // Only `waitingStep` marks an escalation, so that each is audited and told once.
    return { state: "waiting", signedBy, ...(before?.requirements[place]?.escalated && { escalated: true }) };
  });
  const isFirst = before === undefined && approval.signatures.length === 0;
  const isNewStep = step !== undefined && step !== before?.step;
  const notice = isFirst || isNewStep ? told(approval, isFirst ? "requested" : "step", now) : before;
  const progress: ApprovalProgress = { notices: 0, why: "requested", reminders: 0, ...notice, step, requirements };
  const awaited = open.flatMap((place) => {
    const requirement = approval.requirements[place] as Requirement;
    const further = requirement.escalate && isEscalated(approval, requirement, now) ? [requirement.escalate.to] : [];
    return [requirement, ...further].flatMap((signers) => keysOf(call, signers));
  });
  const dueAt = nextLookAt(approval, progress, now);
  return { approval: { ...approval, progress }, awaited: [...new Set(awaited)], dueAt };
}

/** What a held call that is due and has not expired needs: an escalation, a reminder or a later look. */
export function waitingStep(call: Call, approval: StoredApproval, now: number): Step {
  const before = approval.progress;
  if (!before) return { set: { dueAt: approval.expiresAt } };
  const escalating = approval.requirements.filter((requirement, place) => {
    const { state, escalated } = before.requirements[place] ?? {};
    return state === "waiting" && !escalated && isEscalated(approval, requirement, now);
  });
  const isReminderDue = before.remindAt !== undefined && before.remindAt <= now;
  if (escalating.length === 0 && !isReminderDue) return { set: { dueAt: nextLookAt(approval, before, now) } };
  const requirements = before.requirements.map(
    (each, place): RequirementProgress =>
      escalating.includes(approval.requirements[place] as Requirement) ? { ...each, escalated: true } : each,
  );
  const progress = { ...told(approval, escalating.length > 0 ? "escalated" : "reminder", now), requirements };
  const further = escalating.flatMap(({ escalate }) => (escalate ? keysOf(call, escalate.to) : []));
  return {
    event: escalating.length > 0 ? "escalated" : "reminded",
    details: { step: before.step },
    set: {
      approval: { ...approval, progress },
      awaited: [...new Set([...(call.awaited ?? []), ...further])],
      dueAt: nextLookAt(approval, progress, now),
    },
  };
}
