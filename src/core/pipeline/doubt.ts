import { approvalsOf } from "../access/signers.ts";
import { afterStep, resultEntry, type Step } from "../ledger/ledger.ts";
import { isRequesters } from "../model/approval-rule.ts";
import { attemptsThatMayHaveLanded, type Call, type Doubt } from "../model/call.ts";
import type { Tool } from "../model/tool.ts";
import { backoffMs } from "../scheduling/backoff.ts";
import type { PipelineServices } from "./services.ts";

type Services = Pick<PipelineServices, "clock" | "random" | "registry">;

const hourMs = 60 * 60 * 1000;

export function nextLookAt({ clock, random }: Services, asks: number): number {
  return clock.now() + backoffMs(asks, 100, hourMs, random);
}

/** An error that the target has given twice would only come again. */
export function erroredTwice({ attempts }: Call): boolean {
  return attempts.filter(({ end }) => end === "errored").length > 1;
}

/**
 * Whether the call can end in doubt, with nobody to settle it: the target answered every attempt, so none can still
 * land, and nothing marks the call as one that a person must account for.
 */
export function mayEndAsErrored(call: Call, tool: Tool): boolean {
  const attempts = attemptsThatMayHaveLanded(call);
  const isAnswered = attempts.length > 0 && attempts.every(({ end }) => end === "errored");
  const isSignedByOthers = call.approval?.signatures.some(({ by, operator }) => !operator && by !== call.principal);
  const needsRole = approvalsOf(call).some(({ requirements }) => !requirements.every(isRequesters));
  return isAnswered && !tool.key && !tool.irreversible && !needsRole && !isSignedByOthers && !call.undoes;
}

/** Makes a change `unknown`. It goes to recovery, or if its tool offers none, to an operator or to its end. */
export function doubtStep(services: Services, call: Call, more: Step, refusal?: Doubt["refusal"]): Step {
  const now = services.clock.now();
  const tool = services.registry.of(call)?.definition;
  const next = afterStep(call, more);
  const mayResend = tool?.idempotent && refusal === undefined && !erroredTwice(next);
  const isRecoverable = tool === undefined || tool.reconcile !== undefined || mayResend;
  if (!isRecoverable && mayEndAsErrored(next, tool)) return { ...more, to: { state: "errored" }, event: "errored" };
  const { since = now, asks = 0, lastAnswer } = call.doubt ?? {};
  return {
    to: { state: "unknown", doubt: { since, asks, lastAnswer, refusal }, handedTo: call.handedTo },
    event: "unknown",
    details: more.details,
    set: {
      dueAt: !isRecoverable ? undefined : asks === 0 ? now : nextLookAt(services, asks),
      attention: isRecoverable ? call.attention : "unknown",
      unreported: true,
      ...more.set,
    },
    // The model reads the target's words before the call has ended.
    writes: next.answer === call.answer ? [] : [resultEntry(call, now)],
  };
}
