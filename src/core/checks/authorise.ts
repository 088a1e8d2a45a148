import type { Call } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { PolicyContext, PolicyDecision } from "../model/host.ts";
import { isRecord, type Json } from "../model/json.ts";
import type { ApprovalRule } from "../model/tool.ts";
import { toJson } from "../results/normalise.ts";
import { redact, redactText } from "../results/redact.ts";
import type { Services } from "../services.ts";
import { isApprovalRule } from "../tools/define.ts";
import { guard, type Trail, verdict } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { type Candidate, provenanceOf } from "./candidate.ts";

const mostTargetCharacters = 1024 * 1024;

/** One answer for both, so that nobody can learn which records exist. */
function missingOrForbidden(): Refusal {
  return refuse("FORBIDDEN", "The target does not exist, or the user is not allowed to do this to it.");
}

/** Loads the target and authorises against it. `removed` stands in for a target that an earlier attempt removed. */
export async function authorise(services: Services, candidate: Candidate, removed?: Json): Promise<unknown> {
  const { tool, input, principal } = candidate;
  const { load, authorize } = tool.definition;
  let target: unknown;
  if (load) {
    target = (await guard(services, "load", () => load({ input, principal }))) ?? removed;
    if (target === undefined || target === null) throw missingOrForbidden();
  }
  if (authorize && (await guard(services, "authorize", () => authorize({ input, principal, target }))) !== true) {
    throw missingOrForbidden();
  }
  return target;
}

/** The target as JSON; undefined if it is too large or not data. */
export function snapshotOf(target: unknown): Json | undefined {
  if (target === undefined) return undefined;
  try {
    const snapshot = toJson(target);
    return JSON.stringify(snapshot).length <= mostTargetCharacters ? snapshot : undefined;
  } catch {
    return undefined;
  }
}

/** The snapshot to store. It keeps the target's secrets only for a tool that will be given it again. */
export function keptTarget({ definition }: RegisteredTool, target: unknown): Json | undefined {
  const snapshot = snapshotOf(target);
  const isNeededWhole = definition.reconcile || definition.undo || definition.idempotent;
  return snapshot === undefined || isNeededWhole ? snapshot : redact(snapshot);
}

/** What the policy adds to a call that it does not deny. */
export interface PolicyTerms {
  hold?: ApprovalRule;
  notBefore?: number;
  amended?: Record<string, unknown>;
  reason?: string;
}

function termsOf(answer: Exclude<PolicyDecision, string | undefined>, now: number): PolicyTerms {
  const reason = "reason" in answer && typeof answer.reason === "string" ? redactText(answer.reason) : undefined;
  if (answer.decision === "allow") return {};
  if (answer.decision === "deny") throw refuse("FORBIDDEN", reason ?? "The host's policy does not allow this call.");
  if (answer.decision === "hold" && isApprovalRule(answer.approval ?? "self")) {
    return { hold: answer.approval ?? "self", reason };
  }
  if (answer.decision === "amend" && isRecord(answer.arguments)) return { amended: answer.arguments, reason };
  if (answer.decision === "defer" && !Number.isNaN(new Date(answer.until).getTime())) {
    const until = new Date(answer.until).getTime();
    return until > now ? { notBefore: until, reason } : {};
  }
  throw refuse("INTERNAL", "The host's policy gave an answer that is not a decision, so the call was refused.");
}

export async function askPolicy(
  services: Services,
  call: Call,
  candidate: Candidate,
  target: unknown,
  phase: PolicyContext["phase"],
  trail: Trail,
): Promise<PolicyTerms> {
  const { policy } = services.host;
  const { tool, input, principal } = candidate;
  if (!policy || tool.builtIn) return {};
  const { delegate, conversation } = call;
  const provenance = await provenanceOf(services, call.stream, candidate);
  const { effect } = tool.definition;
  const context = { tool: tool.name, effect, input, target, principal, delegate, conversation, provenance, phase };
  const given = await guard(services, "policy", () => policy(context));
  const answer = (isRecord(given) ? given : { decision: given === undefined ? "allow" : given }) as Parameters<
    typeof termsOf
  >[0];
  const reason = "reason" in answer && answer.reason ? redactText(String(answer.reason)) : undefined;
  trail.policy.push({ decision: String(answer.decision), reason });
  return termsOf(answer, services.clock.now());
}

/** The tool's `check`. */
export async function checkTarget(
  services: Services,
  { tool, input, principal }: Candidate,
  target: unknown,
): Promise<void> {
  const { check } = tool.definition;
  if (check) await verdict(services, "check", () => check({ input, principal, target }));
}

/** The tool's `check`, then its `requires`. */
export async function checkState(services: Services, call: Call, candidate: Candidate, target: unknown): Promise<void> {
  const { tool } = candidate;
  const { requires = [] } = tool.definition;
  await checkTarget(services, candidate, target);
  for (const required of requires) {
    if (await hasSucceeded(services, call.stream, required)) continue;
    throw refuse("CONFLICT", `"${tool.name}" needs "${required}" to have succeeded first in this conversation.`);
  }
}

async function hasSucceeded({ store, ledger }: Services, stream: string, tool: string): Promise<boolean> {
  if ((await store.findCalls({ stream, tool, states: ["succeeded"], limit: 1 })).length > 0) return true;
  for await (const repeat of ledger.scan({ stream, tool, states: ["repeated"] })) {
    if ((await ledger.final(repeat)).state === "succeeded") return true;
  }
  return false;
}
