import { handedRun } from "../kernel.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Attempt, Call } from "../model/call.ts";
import { type CallError, type Refusal, refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import type { Tool } from "../model/tool.ts";
import type { PreparedResult } from "../results/prepare.ts";
import { describeCause } from "../results/redact.ts";
import { backoffMs } from "../scheduling/backoff.ts";
import { cancelledByCaller } from "../scheduling/slots.ts";
import type { Services } from "../services.ts";
import { errorFor } from "../tools/guard.ts";
import { type Launch, type Reply, type Silence, timeoutOf } from "./dispatch.ts";
import { doubtStep } from "./doubt.ts";
import { resultOf, secretsOf, successStep } from "./results.ts";

/** How one attempt ended, cleared of secrets and ready to store. */
export type Ending = { attempt: number; end: NonNullable<Attempt["end"]>; detail?: string } & (
  | { kind: "result"; result: PreparedResult }
  | { kind: "hand-off"; runId: string }
  /** This attempt had no effect. */
  | { kind: "error"; error: CallError }
  | { kind: "doubt" }
);

/** A read changes nothing, so however it ends, nothing is in doubt. */
function readFailure(tool: Tool, end: "threw" | Silence["end"]): Refusal {
  if (end === "timed_out") return refuse("TIMEOUT", `The tool did not answer within ${timeoutOf(tool)} ms.`);
  if (end === "interrupted") return refuse("UNAVAILABLE", "The runtime closed before the tool answered.");
  return end === "aborted" ? cancelledByCaller() : refuse("INTERNAL", "The tool failed.");
}

export async function endingOf(
  services: Services,
  call: Call,
  launch: Launch,
  reply: Reply | Silence,
): Promise<Ending> {
  const { end } = reply;
  const attempt = call.attempts.length;
  if (reply.end === "succeeded") {
    const runId = handedRun(reply.value);
    if (runId !== undefined) return { attempt, end, kind: "hand-off", runId };
    return { attempt, end, kind: "result", result: await resultOf(services, call, reply.value, launch.credentials) };
  }
  const secrets = secretsOf(launch.credentials);
  if (reply.end === "refused") {
    const { cause } = reply.refusal;
    const error = errorFor(services, call.id, reply.refusal, secrets);
    const detail = `${error.code}: ${error.message}${cause === undefined ? "" : `\n${describeCause(cause, secrets)}`}`;
    return { attempt, end, detail, kind: "error", error };
  }
  const { tool } = launch.candidate;
  const detail = reply.end === "threw" ? describeCause(reply.cause, secrets) : undefined;
  if (tool.isChange) return { attempt, end, detail, kind: "doubt" };
  return {
    attempt,
    end,
    detail,
    kind: "error",
    error: errorFor(services, call.id, readFailure(tool.definition, reply.end)),
  };
}

function retryDelayMs(
  { random }: Services,
  tool: Tool | undefined,
  attempt: number,
  error: CallError,
): number | undefined {
  const { attempts = 3, baseDelayMs = 100, maxDelayMs = 5000 } = tool?.retry ?? {};
  const { retryable, retryAfterMs = 0 } = error;
  if (!retryable || attempt >= attempts || retryAfterMs > maxDelayMs) return undefined;
  return Math.max(retryAfterMs, backoffMs(attempt, baseDelayMs, maxDelayMs, random));
}

/** A success for a call that has settled. It matters if the call was written off, or has now happened twice. */
function lateSuccess(services: Services, call: Call, result: PreparedResult, noted: Step): Step {
  if (call.state === "failed" && call.effect !== "read") {
    const retold = { error: undefined, deliveredAt: undefined, unreported: true, attention: "late_result" } as const;
    const step = successStep(services, call, result, {
      ...noted,
      event: "late_result",
      set: { ...noted.set, ...retold },
    });
    if (!call.undoes) return step;
    const wakeOriginal = { type: "wake", waker: { kind: "call", id: call.undoes }, at: services.clock.now() } as const;
    return { ...step, writes: [...(step.writes ?? []), wakeOriginal] };
  }
  const tool = services.registry.get(call.tool)?.definition;
  const successes = noted.set.attempts?.filter((attempt) => attempt.end === "succeeded").length ?? 0;
  const isHarmless = call.effect === "read" || (call.state === "succeeded" && (successes < 2 || tool?.idempotent));
  return isHarmless ? noted : { ...noted, event: "late_result", set: { ...noted.set, attention: "late_result" } };
}

function errorStep(services: Services, call: Call, ending: Ending & { kind: "error" }, noted: Step): Step {
  const { attempt, error } = ending;
  const details = { ...noted.details, error };
  const othersMayHaveLanded = call.attempts.some((other, index) => index !== attempt - 1 && other.end !== "refused");
  if (call.effect !== "read" && othersMayHaveLanded) {
    // "Already submitted" on a resend speaks for this attempt alone.
    if (call.state !== "running") return noted;
    return doubtStep(services, call, { set: noted.set, details }, error.retryable ? undefined : error);
  }
  const mayRetry = ending.end === "refused" && call.state === "running";
  const delayMs = mayRetry
    ? retryDelayMs(services, services.registry.get(call.tool)?.definition, attempt, error)
    : undefined;
  if (delayMs === undefined) return { event: "failed", details, set: { ...noted.set, state: "failed", error } };
  const dueAt = services.clock.now() + delayMs;
  return { event: "retrying", details, set: { ...noted.set, state: "ready", dueAt, leaseUntil: undefined } };
}

/** What an attempt's ending does to the call as it now stands. Only a success counts once a later attempt has begun. */
export function settleStep(services: Services, call: Call, ending: Ending): Step | undefined {
  const { attempt, end, detail } = ending;
  const own = call.attempts[attempt - 1];
  // A commit that was reported as failed may have landed, so the same ending can come twice.
  if (!own || own.end === end || call.erased) return undefined;
  const attempts = call.attempts.with(attempt - 1, { ...own, endedAt: services.clock.now(), end, detail });
  const noted: Step = { set: { attempts }, details: { attempt, cause: detail } };
  const isLatest = isOpen(call.state) && call.attempts.length === attempt;
  switch (ending.kind) {
    case "result":
      if (isOpen(call.state)) return successStep(services, call, ending.result, { ...noted, event: "succeeded" });
      return lateSuccess(services, call, ending.result, noted);
    case "hand-off": {
      if (!isLatest || call.state !== "running") return noted;
      const handed = { handedTo: ending.runId, dueAt: undefined, leaseUntil: undefined, doubt: undefined };
      return { ...noted, event: "handed_off", set: { attempts, ...handed, unreported: true } };
    }
    case "error":
      return isLatest ? errorStep(services, call, ending, noted) : noted;
    case "doubt":
      return isLatest && call.state === "running" ? doubtStep(services, call, noted) : noted;
  }
}
