import type { Approval, CallView } from "../model/api.ts";
import type { Call, StoredApproval } from "../model/call.ts";
import { plainError } from "../model/errors.ts";
import type { Outcome } from "../model/outcome.ts";
import { redactArguments } from "../results/redact.ts";

function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

/** `call` is the final one, as `Ledger.final` gives it. */
export function outcomeOf(call: Call, replayed = false): Outcome {
  const outcome = unedited(call, replayed);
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
      return { callId, tool, status: "held", approval: { id, digest, preview, expiresAt: isoTime(expiresAt) } };
    }
    case "checking":
      return { callId, tool, status: "pending", ...(call.waitsFor && { waitsFor: call.waitsFor }) };
    case "errored":
      return { callId, tool, status: "unknown", answer: call.answer, final: true };
    case "ready":
    case "running":
    case "unknown":
      if (!call.doubt) return { callId, tool, status: "pending" };
      return { callId, tool, status: "unknown", ...(call.answer !== undefined && { answer: call.answer }) };
    case "repeated": {
      const error = plainError(callId, "CONFLICT", "This repeats an earlier call whose record is no longer kept.");
      return { callId, tool, status: "failed", error };
    }
    case "failed":
    case "denied":
    case "expired":
    case "cancelled":
      return { callId, tool, status: "failed", error: call.error };
  }
}

export function approvalOf(call: Call, approval: StoredApproval): Approval {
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
    signedBy: approval.signatures.map((signature) => signature.by),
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
    resendRefusal: call.doubt?.refusal,
    waitsFor: call.waitsFor,
    attention: call.attention,
    repeatOf: call.repeatOf,
    replacedBy: call.replacedBy,
    undoes: call.undoes,
    compensation: call.compensation,
  };
}
