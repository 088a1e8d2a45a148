import type { Step } from "../../ledger/ledger.ts";
import { endStep } from "../../ledger/steps.ts";
import type { Call, Requirement } from "../../model/call.ts";
import { plainError, refuse } from "../../model/errors.ts";
import type { Candidate } from "../../tools/candidate.ts";
import { hasFingerprint } from "../../tools/fingerprint.ts";
import type { RegisteredTool } from "../../tools/registry.ts";
import type { ApprovalServices } from "./credential.ts";
import { isIntact, unmetRequirements, viewTarget } from "./credential.ts";
import { covers } from "./requirements.ts";

/** An approval must be used in time. Once its first attempt is made, retries and resends are part of that use. */
export function hasExpired({ state, approval, attempts }: Call, now: number): boolean {
  const isUnused = (state === "held" || state === "ready") && attempts.length === 0;
  return isUnused && approval !== undefined && now >= approval.expiresAt;
}

export function expiryStep(call: Call): Step {
  return endStep("expired", plainError(call.id, "EXPIRED", "The approval expired before the call could run."));
}

/** Refuses unless the stored call and its tool are what was signed. Nothing is loaded for a call that fails this. */
export function checkSigned(services: ApprovalServices, call: Call, tool: RegisteredTool): void {
  const { approval } = call;
  if (approval && !isIntact(services, call, approval)) {
    throw refuse("FORBIDDEN", "The stored call is not the one that was approved.");
  }
  if (tool.definition.effect !== call.effect || (approval && !hasFingerprint(tool, approval.fingerprint))) {
    throw refuse("CONFLICT", "The tool's definition changed while the call waited. Propose it again.");
  }
}

/** Refuses unless the approval still covers all that is asked for, and its signers still have their rights. */
export async function checkApproved(
  services: ApprovalServices,
  call: Call,
  asked: readonly Requirement[],
): Promise<void> {
  const { approval } = call;
  if (!asked.every((wanted) => approval?.requirements.some((given) => covers(given, wanted)))) {
    throw refuse("CONFLICT", "The call now needs more approval than it was given. Propose it again.");
  }
  if (approval && (await unmetRequirements(services, call, approval)).length > 0) {
    throw refuse("FORBIDDEN", "Someone who approved the call no longer has the right to.");
  }
}

export async function checkTargetUnchanged(
  services: ApprovalServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
): Promise<void> {
  if (!call.approval || (await viewTarget(services, candidate, target)).digest === call.approval.targetDigest) return;
  throw refuse("CONFLICT", "The target changed after it was shown for approval. Read it again before proposing anew.");
}
