import type { Call, Requirement } from "../../model/call.ts";
import { refuse } from "../../model/errors.ts";
import type { PolicyTerms } from "../../model/host.ts";
import type { ApprovalRule } from "../../model/tool.ts";
import type { ProvenanceServices } from "../../provenance/index.ts";
import { provenanceOf } from "../../provenance/index.ts";
import type { Candidate } from "../../tools/candidate.ts";
import { canAskForApproval, isApprovalRule } from "../../tools/define.ts";
import type { GuardServices } from "../../tools/guard.ts";
import { guard } from "../../tools/guard.ts";

export const requesterAlone: Requirement = { count: 1 };

function requirementOf(rule: ApprovalRule | undefined, influenced: boolean): Requirement[] {
  if (rule === undefined || rule === "never") return [];
  if (typeof rule === "string") return rule === "self" || influenced ? [requesterAlone] : [];
  const recency = rule.signedInWithinMs === undefined ? {} : { signedInWithinMs: rule.signedInWithinMs };
  return [
    "role" in rule && rule.role ? { role: rule.role, count: rule.count ?? 1, ...recency } : { count: 1, ...recency },
  ];
}

/** Whether whoever meets `given` has also met `wanted`. */
export function covers(given: Requirement, wanted: Requirement): boolean {
  const recencyOf = (requirement: Requirement): number => requirement.signedInWithinMs ?? Number.POSITIVE_INFINITY;
  return given.role === wanted.role && given.count >= wanted.count && recencyOf(given) <= recencyOf(wanted);
}

export function withoutOverlap(requirements: readonly Requirement[]): Requirement[] {
  return requirements.reduce<Requirement[]>((kept, next) => {
    if (kept.some((other) => covers(other, next))) return kept;
    return kept.filter((other) => !covers(next, other)).concat(next);
  }, []);
}

/** What the tool and the policy ask for. The policy can only add. */
export async function askedFor(
  services: GuardServices & ProvenanceServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
  terms: PolicyTerms,
): Promise<Requirement[]> {
  const { tool, input, principal, client } = candidate;
  if (!canAskForApproval(tool.definition) && !terms.hold) return [];
  const provenance = await provenanceOf(services, call.stream, candidate);
  const { approval = "never" } = tool.definition;
  const rule =
    typeof approval === "function"
      ? await guard(services, "approval", () => approval({ input, principal, client, target, provenance }))
      : approval;
  if (!isApprovalRule(rule)) throw refuse("INTERNAL", 'The tool\'s "approval" did not return a rule.');
  return [rule, terms.hold].flatMap((each) => requirementOf(each, provenance.influenced));
}

export function isRecentEnough(requirement: Requirement, signedInAt: number | undefined, at: number): boolean {
  if (requirement.signedInWithinMs === undefined) return true;
  return signedInAt !== undefined && at - signedInAt <= requirement.signedInWithinMs;
}
