import type { ApprovalRule, ApprovalStep, ApprovalTiming, Escalation, Requirement } from "../../model/approval-rule.ts";
import { canonicalJson } from "../../model/digest.ts";
import { type Refusal, refuse } from "../../model/errors.ts";
import { say } from "../../model/text/phrase.ts";

/** What one rule asks for. */
export interface Ask extends ApprovalTiming {
  requirements: Requirement[];
  /** Names a hold of the requester's own, which a grant may lift. */
  ownHold?: string;
}

export const requesterAlone: Requirement = { count: 1 };

/** The name of the hold that an `"if-influenced"` rule makes. */
export const influenceHold = "influenced";

/** Fields that are not given stay out, since requirements are part of an approval's digest. */
function requirementOf(
  { role, people, count = 1, signedInWithinMs }: Partial<ApprovalStep>,
  escalate?: Escalation,
): Requirement {
  return {
    ...(role !== undefined && { role }),
    ...(people && { people: [...new Set(people)] }),
    count,
    ...(signedInWithinMs !== undefined && { signedInWithinMs }),
    ...(escalate && { escalate: structuredClone(escalate) }),
  };
}

/** `ownHold` names the hold if the rule turns out to ask for the requester's word and no more. */
export function asksOf(rule: ApprovalRule | undefined, influenced: boolean, ownHold?: string): Ask[] {
  if (rule === undefined || rule === "never" || (rule === "if-influenced" && !influenced)) return [];
  if (rule === "self") return [{ requirements: [requesterAlone], ownHold }];
  if (rule === "if-influenced") return [{ requirements: [requesterAlone], ownHold: ownHold && influenceHold }];
  const { self, steps, escalate, ttlMs, remindEveryMs, ...signers } = rule as ApprovalTiming &
    Partial<ApprovalStep> & { self?: true; steps?: ApprovalStep[]; escalate?: Escalation };
  const requirements = steps?.map((each, index) => ({ ...requirementOf(each, escalate), step: index + 1 })) ?? [
    requirementOf(signers, escalate),
  ];
  return [{ requirements, ttlMs, remindEveryMs, ownHold: self && !signers.signedInWithinMs ? ownHold : undefined }];
}

/** Whether whoever meets `given` has also met `wanted`. */
export function covers(given: Requirement, wanted: Requirement): boolean {
  const recencyOf = (requirement: Requirement): number => requirement.signedInWithinMs ?? Number.POSITIVE_INFINITY;
  const isAmong = given.people?.every((id) => wanted.people?.includes(id)) ?? wanted.people === undefined;
  return (
    given.role === wanted.role &&
    isAmong &&
    given.count >= wanted.count &&
    recencyOf(given) <= recencyOf(wanted) &&
    (wanted.step === undefined || given.step === wanted.step) &&
    (given.escalate === undefined || canonicalJson(given.escalate) === canonicalJson(wanted.escalate))
  );
}

/** Two rules that ask for the same signers ask once. The steps of two chains with the same number wait together. */
export function requirementsOf(asks: readonly Ask[]): Requirement[] {
  return asks
    .flatMap(({ requirements }) => requirements)
    .reduce<Requirement[]>((kept, next) => {
      if (kept.some((other) => covers(other, next))) return kept;
      return kept.filter((other) => !covers(next, other)).concat(next);
    }, []);
}

/** The shortest that any of the rules states. */
export function timingOf(asks: readonly Ask[], field: keyof ApprovalTiming): number | undefined {
  const stated = asks.flatMap((ask) => ask[field] ?? []);
  return stated.length > 0 ? Math.min(...stated) : undefined;
}

export function isRecentEnough(requirement: Requirement, signedInAt: number | undefined, at: number): boolean {
  if (requirement.signedInWithinMs === undefined) return true;
  return signedInAt !== undefined && at - signedInAt <= requirement.signedInWithinMs;
}

export function needsMoreApproval(): Refusal {
  return refuse("CONFLICT", say("needs_more_approval"));
}
