import type { AccessServices } from "../access/identity.ts";
import type { Call } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { PolicyContext, PolicyDecision, PolicyTerms } from "../model/host.ts";
import { isRecord, type Json } from "../model/json.ts";
import type { Principal } from "../model/principal.ts";
import { isLocalized, type Localized } from "../model/text/language.ts";
import { say, toldOf } from "../model/text/phrase.ts";
import { type ProvenanceServices, provenanceOf } from "../provenance/index.ts";
import { mapText } from "../results/normalise.ts";
import { redactText } from "../results/redact.ts";
import { checkedRule } from "../tools/approval-rule.ts";
import type { Candidate } from "../tools/candidate.ts";
import { restoreCandidate } from "../tools/candidate.ts";
import { type GuardServices, guard, passes } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import type { CheckLog } from "./check-log.ts";

/** All that the checks need. It has no ledger, so they can record nothing. */
export interface CheckServices extends AccessServices, ProvenanceServices {}

/** One answer for both, so that nobody can learn which records exist. */
function missingOrForbidden(): Refusal {
  return refuse("FORBIDDEN", say("missing_or_forbidden"));
}

/** `removed` stands in for a target that an earlier attempt may have removed. */
export async function loadTarget(services: GuardServices, candidate: Candidate, removed?: Json): Promise<unknown> {
  const { tool, input, principal, client } = candidate;
  const { load } = tool.definition;
  if (!load) return undefined;
  const target: unknown = (await guard(services, "load", () => load({ input, principal, client }))) ?? removed;
  if (target === undefined || target === null) throw missingOrForbidden();
  return target;
}

export async function authorise(services: GuardServices, candidate: Candidate, target: unknown): Promise<void> {
  const { tool, input, principal, client } = candidate;
  const { authorize } = tool.definition;
  if (
    authorize &&
    (await guard(services, "authorize", () => authorize({ input, principal, client, target }))) !== true
  ) {
    throw missingOrForbidden();
  }
}

function termsOf(answer: Exclude<PolicyDecision, string | undefined>, now: number): PolicyTerms {
  const given = "reason" in answer && isLocalized(answer.reason) ? answer.reason : undefined;
  const told = given ? toldOf(mapText(given, (text) => redactText(text)) as Localized) : undefined;
  const reason = told?.message;
  if (answer.decision === "allow") return {};
  if (answer.decision === "deny") throw refuse("FORBIDDEN", told ?? say("policy_denies"));
  if (answer.decision === "hold") {
    return {
      hold: checkedRule(answer.approval ?? "self", "The host's policy", "approval"),
      reason,
      phrase: told?.phrase,
    };
  }
  if (answer.decision === "amend" && isRecord(answer.arguments)) return { amended: answer.arguments, reason };
  if (answer.decision === "defer" && !Number.isNaN(new Date(answer.until).getTime())) {
    const until = new Date(answer.until).getTime();
    return until > now ? { notBefore: until, reason } : {};
  }
  throw refuse("INTERNAL", say("policy_unreadable"));
}

export async function askPolicy(
  services: CheckServices,
  log: CheckLog,
  call: Call,
  candidate: Candidate,
  target: unknown,
  phase: PolicyContext["phase"],
): Promise<PolicyTerms> {
  const { policy } = services.host;
  const { tool, input, principal, client } = candidate;
  if (!policy || tool.builtIn) return {};
  const { delegate, conversation } = call;
  const provenance = await provenanceOf(services, call.stream, candidate);
  const { effect } = tool.definition;
  const context = {
    tool: tool.name,
    effect,
    input,
    target,
    principal,
    delegate,
    client,
    conversation,
    provenance,
    phase,
  };
  const given = await guard(services, "policy", () => policy(context));
  const answer = (isRecord(given) ? given : { decision: given === undefined ? "allow" : given }) as Parameters<
    typeof termsOf
  >[0];
  const reason = "reason" in answer && answer.reason ? redactText(String(answer.reason)) : undefined;
  log.policy.push({ decision: String(answer.decision), reason });
  return termsOf(answer, services.clock.now());
}

/** The tool's `check`. */
export async function checkTarget(
  services: GuardServices,
  { tool, input, principal, client }: Candidate,
  target: unknown,
): Promise<void> {
  const { check } = tool.definition;
  if (check) await passes(services, "check", () => check({ input, principal, client, target }));
}

/** Refuses unless the principal may still do what a stored call did, and so may be given its result. */
export async function authoriseAgain(
  services: GuardServices,
  call: Call,
  tool: RegisteredTool,
  principal: Principal,
): Promise<void> {
  if (!tool.definition.authorize && !tool.definition.load) return;
  const candidate = await restoreCandidate(services, call, tool, principal);
  await authorise(services, candidate, await loadTarget(services, candidate, call.target));
}
