import type { Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import { attemptsThatMayHaveLanded, type Call, type CallIn, isAwaitingCompletion } from "../model/call.ts";
import { type CallError, plainError } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import type { Tool } from "../model/tool.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { type Answer, askTarget } from "./ask-target.ts";
import { erroredTwice, mayEndAsErrored, nextLookAt } from "./doubt.ts";
import { remembersKey } from "./resend.ts";
import { successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";
import { isVersionFor } from "./versions.ts";

/** With waits that double from 100 ms, this is at most about three seconds. */
const asksBeforeOperator = 6;
const defaultAttempts = 8;

/** Why the call must not be sent again, if there is a reason. */
function reasonToStop(call: CallIn<"unknown">, tool: Tool): CallError | undefined {
  if (call.doubt.refusal) return call.doubt.refusal;
  if (call.attempts.some(({ end }) => end === "aborted")) {
    return plainError(call.id, "CANCELLED", say("stopped_without_effect"));
  }
  if (erroredTwice(call)) return plainError(call.id, "CONFLICT", call.answer ?? say("target_errored"));
  // An outage that was waited out before the doubt began takes nothing from recovery.
  const waitedOut = tool.retry
    ? 0
    : Math.max(
        0,
        call.attempts.findIndex(({ end }) => end !== "refused"),
      );
  if (call.attempts.length - waitedOut < (tool.retry?.attempts ?? defaultAttempts)) return undefined;
  return plainError(call.id, "UNAVAILABLE", say("no_attempt_landed", { count: call.attempts.length }), true);
}

/** Given where neither "absent" nor the call's key proves that a resend is safe. */
function whyOnlyAppliedCounts(call: Call, tool: RegisteredTool): string | undefined {
  // Another version may have sent another request, or no key. Adding `reconcile` leaves the fingerprint as it was.
  const gainedReconcile = tool.definition.reconcile && attemptsThatMayHaveLanded(call).at(-1)?.unkeyed;
  if (!isVersionFor(call, tool) || gainedReconcile)
    return "another version of the tool sent it, so this one does not send it again unasked";
  return isAwaitingCompletion(call)
    ? "the target accepted it and may still be at work, so it is not sent again unasked"
    : undefined;
}

function unappliedStep(services: PipelineServices, call: CallIn<"unknown">, tool: RegisteredTool, given: Answer): Step {
  const now = services.clock.now();
  const { definition } = tool;
  const why = whyOnlyAppliedCounts(call, tool);
  const answer: Answer = why ? { status: "unsure", why } : given;
  const cause = answer.status === "unsure" ? answer.why : undefined;
  const lastAnswer = cause ? `unsure: ${cause}` : answer.status;
  const doubt = { ...call.doubt, asks: call.doubt.asks + 1, lastAnswer };
  const details = { answer: answer.status, cause, attempt: call.attempts.length };
  const error = reasonToStop(call, definition);
  if (error && answer.status === "absent") return { ...endStep("failed", error, details), event: "reconciled" };
  if (!error && !why && (answer.status === "absent" || remembersKey(definition, call, now))) {
    const resend = answer.status === "absent" ? "absent" : "idempotent";
    return {
      to: { state: "ready", doubt: { ...doubt, resend } },
      event: "reconciled",
      details: { ...details, reason: `sending again: ${resend}` },
      set: { dueAt: now, attention: undefined },
    };
  }
  const canAsk = definition.reconcile !== undefined;
  const hasGivenUp = !canAsk || why !== undefined || doubt.asks >= asksBeforeOperator;
  if (hasGivenUp && mayEndAsErrored(call, definition)) return { to: { state: "errored" }, event: "errored", details };
  const attention = hasGivenUp ? "unknown" : call.attention;
  // An unchanged answer is not audited each time, or a call that stays unsure would grow without end.
  const isNews = lastAnswer !== call.doubt.lastAnswer || attention !== call.attention;
  const dueAt = canAsk ? nextLookAt(services, doubt.asks) : undefined;
  return { event: isNews ? "reconciled" : undefined, details, set: { doubt, attention, dueAt } };
}

/** Looks once at an unknown change: asks the target, then settles it, readies a resend or looks again later. */
export async function reconcile(services: PipelineServices, due: Call, tool: RegisteredTool): Promise<Call> {
  const { ledger, clock, leaseMs, local } = services;
  // Of several processes, the one that moves the due time asks.
  const asked = await ledger.commit(due, { set: { dueAt: clock.now() + leaseMs } });
  if (!asked) return due;
  const isOpenHere = [...local.inFlight].some(({ callId }) => callId === due.id);
  let answer = await askTarget(services, asked, tool);
  if (answer.status === "absent" && isOpenHere) {
    answer = { status: "unsure", why: "the target says absent, but the request is still open and may yet land" };
  }
  return ledger.update(asked, (call) => {
    if (answer.status === "applied") {
      const more = { event: "reconciled", details: { answer: "applied" } } as const;
      return isOpen(call.state) ? successStep(services, call, answer.result, more) : undefined;
    }
    // The answer says nothing of an attempt that began after the question.
    if (call.state !== "unknown" || call.attempts.length !== asked.attempts.length) return undefined;
    return unappliedStep(services, call, tool, answer);
  });
}
