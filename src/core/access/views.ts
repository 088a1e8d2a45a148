import type { Approval, CallView } from "../model/api.ts";
import type { RequirementProgress } from "../model/approval-rule.ts";
import type { Call, StoredApproval } from "../model/call.ts";
import { plainError } from "../model/errors.ts";
import type { GrantOffer } from "../model/grant.ts";
import { type Outcome, repeatedEnding } from "../model/outcome.ts";
import { say } from "../model/text/phrase.ts";
import { redactArguments } from "../results/redact.ts";
import { earlierOf } from "./signers.ts";

export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

/** `call` is the final one, as `Ledger.final` gives it. */
export function outcomeOf(call: Call, replayed = false): Outcome {
  const outcome = unedited(call, replayed);
  if (outcome.status === "failed" && call.approval && repeatedEnding(call.approval.preview))
    outcome.error = { ...outcome.error, earlierMayStand: true };
  if (call.edit) outcome.edited = { by: call.edit.editors.at(-1) ?? "", arguments: redactArguments(call) };
  return outcome;
}

/** The mends belong to the proposal, which may be a repeat of the call whose outcome it shares. */
export function withMends(outcome: Outcome, { mended }: Call): Outcome {
  return mended ? { ...outcome, mended } : outcome;
}

function unedited(call: Call, replayed: boolean): Outcome {
  const { id: callId, tool } = call;
  switch (call.state) {
    case "succeeded": {
      const outcome: Outcome = { callId, tool, status: "succeeded", output: call.output ?? null, replayed };
      if (call.files) outcome.files = call.files;
      if (call.altered?.length) outcome.altered = call.altered;
      if (call.truncated) outcome.truncated = call.truncated;
      if (call.withheld || call.erased) outcome.withheld = call.withheld ?? "The result was erased on request.";
      return outcome;
    }
    case "held": {
      const { id, digest, preview, expiresAt } = call.approval;
      return {
        callId,
        tool,
        status: "held",
        approval: { id, digest, preview, expiresAt: isoTime(expiresAt), ...offerOf(call.approval) },
      };
    }
    case "checking":
      return { callId, tool, status: "pending", ...(call.waitsFor && { waitsFor: call.waitsFor }) };
    case "errored":
      return { callId, tool, status: "unknown", answer: call.answer, final: true };
    case "ready":
    case "running":
    case "unknown":
      if (!call.doubt && call.connect && !call.pausedBy)
        return { callId, tool, status: "pending", connect: call.connect };
      if (!call.doubt) return { callId, tool, status: "pending", ...(call.pausedBy && { pausedBy: call.pausedBy }) };
      return { callId, tool, status: "unknown", ...(call.answer !== undefined && { answer: call.answer }) };
    case "repeated": {
      const error = plainError(callId, "CONFLICT", say("repeats_forgotten"));
      return { callId, tool, status: "failed", error };
    }
    case "failed":
    case "denied":
    case "expired":
    case "cancelled":
      return { callId, tool, status: "failed", error: call.error };
  }
}

function offerOf({ offer }: StoredApproval): { remember?: GrantOffer } {
  return offer ? { remember: { anyArguments: offer.anyArguments, values: offer.values, fields: offer.fields } } : {};
}

/** Format 1 did not record who met which requirement. A signature by anyone but the requester was for a role. */
function formatOneProgress({ principal }: Call, { requirements, signatures }: StoredApproval): RequirementProgress[] {
  const roles = requirements.filter(({ role }) => role !== undefined).length;
  return requirements.map(({ role, count }) => {
    const own = signatures.filter(({ by, operator }) => operator || (by === principal) === (role === undefined));
    const isClear = role === undefined || roles === 1;
    const isMet = own.some(({ operator }) => operator) || (isClear && own.length >= count);
    return { state: isMet ? "met" : "waiting", signedBy: isClear ? own.map(({ by }) => by) : [] };
  });
}

export function approvalOf(call: Call, approval: StoredApproval): Approval {
  const steps = approval.requirements.flatMap(({ step }) => step ?? []);
  const approvedBefore = earlierOf(approval).flatMap(({ signatures }) => signatures.map(({ by }) => by));
  return {
    id: approval.id,
    digest: approval.digest,
    preview: approval.preview,
    expiresAt: isoTime(approval.expiresAt),
    requestedAt: isoTime(approval.requestedAt),
    callId: call.id,
    tool: call.tool,
    requester: call.principal,
    delegate: call.delegate,
    tenant: call.tenant || undefined,
    conversation: call.conversation,
    requirements: approval.requirements,
    progress: approval.progress?.requirements ?? formatOneProgress(call, approval),
    step: approval.progress?.step,
    steps: steps.length > 0 ? Math.max(...steps) : undefined,
    signedBy: approval.signatures.map((signature) => signature.by),
    signatures: approval.signatures.map(({ by, for: absent, at, operator }) => ({
      by,
      for: absent,
      at: isoTime(at),
      operator,
    })),
    approvedBefore: approvedBefore.length > 0 ? approvedBefore : undefined,
    ...offerOf(approval),
  };
}

export function viewOf(call: Call, audience: "owner" | "operator"): CallView {
  const isOperator = audience === "operator";
  return {
    id: call.id,
    tool: call.tool,
    effect: call.effect,
    variant: call.variant,
    state: call.state,
    principal: call.principal,
    delegate: call.delegate,
    client: call.client,
    tenant: call.tenant || undefined,
    conversation: call.conversation,
    turn: call.turn,
    runId: call.runId,
    arguments: redactArguments(call),
    createdAt: isoTime(call.createdAt),
    settledAt: call.settledAt === undefined ? undefined : isoTime(call.settledAt),
    output: call.output,
    files: call.files,
    altered: call.altered?.length ? call.altered : undefined,
    error: call.error,
    approval: call.approval && approvalOf(call, call.approval),
    idempotencyKey: call.effect !== "read" && call.attempts.length > 0 ? call.id : undefined,
    attempts: isOperator ? call.attempts : call.attempts.map((attempt) => ({ ...attempt, detail: undefined })),
    lastAnswer: isOperator ? call.doubt?.lastAnswer : undefined,
    answer: call.answer,
    accepted: call.accepted && { reference: call.accepted.reference, until: isoTime(call.accepted.until) },
    resendRefusal: call.doubt?.refusal,
    waitsFor: call.waitsFor,
    pausedBy: call.pausedBy,
    grants: call.grants,
    appliedBy: call.appliedBy,
    attention: call.attention,
    repeatOf: call.repeatOf,
    replacedBy: call.replacedBy,
    undoes: call.undoes,
    compensation: call.compensation,
  };
}
