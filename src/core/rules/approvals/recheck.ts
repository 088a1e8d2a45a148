import { approvalsOf } from "../../access/signers.ts";
import type { Step } from "../../ledger/ledger.ts";
import { endStep } from "../../ledger/steps.ts";
import { attemptsThatMayHaveLanded, type Call } from "../../model/call.ts";
import { digestOf } from "../../model/digest.ts";
import { plainError, refuse } from "../../model/errors.ts";
import { say } from "../../model/text/phrase.ts";
import type { Candidate } from "../../tools/candidate.ts";
import { hasFingerprint } from "../../tools/fingerprint.ts";
import type { RegisteredTool } from "../../tools/registry.ts";
import type { ApprovalServices } from "./credential.ts";
import { isIntact, tallySignatures, viewTarget } from "./credential.ts";

/** An approval must be used in time. Once an attempt may have landed, resends are part of that use. */
export function hasExpired(call: Call, now: number, expiresAt = call.approval?.expiresAt): boolean {
  const isUnused = (call.state === "held" || call.state === "ready") && attemptsThatMayHaveLanded(call).length === 0;
  return isUnused && expiresAt !== undefined && now >= expiresAt;
}

export function expiryStep(call: Call): Step {
  return endStep("expired", plainError(call.id, "EXPIRED", say("expired")));
}

/** Refuses unless the stored call and its tool are what was signed. Nothing is loaded for a call that fails this. */
export function checkSigned(services: ApprovalServices, call: Call, tool: RegisteredTool): void {
  const { approval } = call;
  if (!approvalsOf(call).every((each) => isIntact(services, call, each))) {
    throw refuse("FORBIDDEN", say("approved_call_altered"));
  }
  if (tool.definition.effect !== call.effect || (approval && !hasFingerprint(tool, approval.fingerprint))) {
    throw refuse("CONFLICT", say("tool_changed"));
  }
}

/** Refuses unless those who signed the call still have their rights. */
export async function checkSigners(services: ApprovalServices, call: Call): Promise<void> {
  for (const approval of approvalsOf(call)) {
    if ((await tallySignatures(services, call, approval)).isMet) continue;
    throw refuse("FORBIDDEN", say("signer_lost_right"));
  }
}

export async function checkTargetUnchanged(
  services: ApprovalServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
): Promise<void> {
  if (!call.approval) return;
  const { targetDigest, preview } = call.approval;
  const { digest, details, translations } = await viewTarget(services, candidate, target);
  // Translations that were added while the call waited were not shown, so they void no approval.
  if (targetDigest === (translations && !preview.wording?.details ? digestOf(details) : digest)) return;
  throw refuse("CONFLICT", say("target_changed"));
}
