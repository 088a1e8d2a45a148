import { plainError } from "../../access/views.ts";
import type { PolicyTerms } from "../../checks/authorise.ts";
import type { Candidate } from "../../checks/candidate.ts";
import type { Step } from "../../ledger/ledger.ts";
import type { Call } from "../../model/call.ts";
import { refuse } from "../../model/errors.ts";
import type { Services } from "../../services.ts";
import { fingerprintOf, type RegisteredTool } from "../../tools/registry.ts";
import { isIntact, unmetRequirements, viewTarget } from "./credential.ts";
import { askedFor, covers } from "./requirements.ts";

/** An approval must be used in time. Once its first attempt is made, retries and resends are part of that use. */
export function hasExpired({ state, approval, attempts }: Call, now: number): boolean {
  const isUnused = (state === "held" || state === "ready") && attempts.length === 0;
  return isUnused && approval !== undefined && now >= approval.expiresAt;
}

export function expiryStep(call: Call): Step {
  const error = plainError(call.id, "EXPIRED", "The approval expired before the call could run.");
  return { event: "expired", details: { error }, set: { state: "expired", error } };
}

/** Refuses unless the stored call and its tool are what was signed. Nothing is loaded for a call that fails this. */
export function checkSigned(services: Services, call: Call, tool: RegisteredTool): void {
  const { approval } = call;
  if (approval && !isIntact(services, call, approval)) {
    throw refuse("FORBIDDEN", "The stored call is not the one that was approved.");
  }
  if (tool.definition.effect !== call.effect || (approval && approval.fingerprint !== fingerprintOf(tool))) {
    throw refuse("CONFLICT", "The tool's definition changed while the call waited. Propose it again.");
  }
}

/** Refuses unless the approval still covers all that is asked for, and its signers still have their rights. */
export async function checkApproved(
  services: Services,
  call: Call,
  candidate: Candidate,
  target: unknown,
  terms: PolicyTerms,
): Promise<void> {
  const { approval } = call;
  const asked = await askedFor(services, call, candidate, target, terms);
  if (!asked.every((wanted) => approval?.requirements.some((given) => covers(given, wanted)))) {
    throw refuse("CONFLICT", "The call now needs more approval than it was given. Propose it again.");
  }
  if (approval && (await unmetRequirements(services, call, approval)).length > 0) {
    throw refuse("FORBIDDEN", "Someone who approved the call no longer has the right to.");
  }
}

export async function checkTargetUnchanged(
  services: Services,
  call: Call,
  candidate: Candidate,
  target: unknown,
): Promise<void> {
  if (!call.approval || (await viewTarget(services, candidate, target)).digest === call.approval.targetDigest) return;
  throw refuse("CONFLICT", "The target changed after it was shown for approval. Read it again before proposing anew.");
}
