import type { Kernel } from "../../core/kernel.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { isFinal } from "../../core/model/outcome.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Proposal } from "../../core/model/tool.ts";
import { awaitCalls, withdraw } from "../calls.ts";
import type { Lease } from "../lease.ts";
import { loggedError } from "../log.ts";
import type { StoredRequest } from "../record.ts";
import type { FreshResult } from "./originals.ts";
import type { StepWait } from "./replay.ts";
import { responseOf } from "./step-log.ts";

interface CallStep {
  name: string;
  proposal: Proposal;
  changes: boolean;
  deadline: number | undefined;
}

/** Proposes the step's call, or finds it again, and says how it stands. */
export async function attemptCall(
  lease: Lease,
  request: StoredRequest,
  step: CallStep,
): Promise<FreshResult | StepWait> {
  const { kernel } = lease;
  const { name, deadline = Number.POSITIVE_INFINITY } = step;
  let outcome = await propose(lease, request, step);
  for (;;) {
    const isLate = kernel.clock.now() >= deadline;
    // An operator's pause is no slowness of the step's, and running out of time would undo the steps before it.
    const isPaused = outcome.status === "pending" && outcome.pausedBy !== undefined;
    if (isLate && !isFinal(outcome) && !isPaused) outcome = await giveUp(lease, outcome);
    if (isLate && outcome.status === "failed" && outcome.error.code === "CANCELLED") {
      return { outcome, error: { code: "TIMEOUT", ...say("step_withdrawn") } };
    }
    if (isFinal(outcome)) return resultOf(kernel, outcome);
    const waitingFor = await awaitCalls(lease, [outcome], name, isLate ? undefined : step.deadline);
    if (waitingFor) return { waitingFor, outcome, wakeAt: isLate ? undefined : step.deadline };
    outcome = await propose(lease, request, step);
  }
}

async function propose(lease: Lease, { prompt, untrusted }: StoredRequest, step: CallStep): Promise<Outcome> {
  const { kernel, id } = lease;
  const { identity, conversation, context } = lease.body;
  const turn = kernel.turn(identity, { conversation, id, runId: id, context, prompt, untrusted, detached: true });
  // Aborting a change that has been sent would only make its outcome unknown.
  const timer = step.changes || step.deadline === undefined ? undefined : new AbortController();
  const cancelTimer =
    timer && kernel.clock.after(Math.max(0, (step.deadline ?? 0) - kernel.clock.now()), () => timer.abort());
  try {
    // The key says that two steps, or two runs, that ask for the same change each mean it.
    const key = step.changes ? nameOf(id, step.name) : undefined;
    const [outcome] = await turn.propose([step.proposal], {
      response: responseOf(step.name),
      key,
      signal: timer?.signal,
    });
    return outcome as Outcome;
  } finally {
    cancelTimer?.();
  }
}

async function giveUp({ kernel, record }: Lease, outcome: Outcome): Promise<Outcome> {
  const calls = await kernel.store.calls([outcome.callId]);
  await withdraw(kernel, record, calls, "The step ran out of time.");
  return (await kernel.outcome(outcome.callId)) ?? outcome;
}

/** A settled call's whole output, even where a model would get only the first page, and its original. */
export async function resultOf(kernel: Kernel, outcome: Outcome): Promise<FreshResult> {
  if (outcome.status === "failed") return { outcome, error: loggedError(outcome.error) };
  if (outcome.status === "unknown" && outcome.final) {
    return { outcome, error: { code: "CONFLICT", ...say("step_errored", { answer: outcome.answer ?? "" }) } };
  }
  if (outcome.status !== "succeeded") return { outcome };
  const logged = { ...outcome, output: null, truncated: undefined };
  const whole = await kernel.wholeResult(outcome);
  if ("missing" in whole) return { outcome: logged, error: { code: "INTERNAL", message: whole.missing } };
  return { outcome: logged, ...whole };
}
