import type { Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import type { StoredPause } from "../rules/pauses.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { askTarget } from "./ask-target.ts";
import { successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";

const firstLookMs = 1000;

/** A model's or a client's new call is refused. These were accepted before the pause, or have nobody to try again. */
export function waitsOutPauses({ version, edit, undoes, runId, detached }: Call): boolean {
  const isWorkflowStep = runId !== undefined && detached === true;
  return version > 0 || edit !== undefined || undoes !== undefined || isWorkflowStep;
}

/**
 * Leaves a call ready behind a pause. Resuming wakes the calls that are marked so, and may miss one that is marked just
 * then: that is why its first look comes soon. The later ones are for a resume whose process died before it woke any.
 */
export function pausedStep(
  { clock, leaseMs }: Pick<PipelineServices, "clock" | "leaseMs">,
  call: Call,
  { id, reason }: StoredPause,
  details?: Step["details"],
): Step {
  if (call.pausedBy?.id === id) {
    // Each look at a call in doubt asks `reconcile`, so those come sooner while the doubt is young.
    const doubtMs = call.doubt ? Math.max(firstLookMs, clock.now() - call.doubt.since) : leaseMs;
    return { set: { dueAt: clock.now() + Math.min(doubtMs, leaseMs) } };
  }
  return {
    to: { state: "ready", doubt: call.doubt, pausedBy: { id, reason } },
    event: "paused",
    details: { ...details, pause: id, reason },
    set: { dueAt: clock.now() + firstLookMs, unreported: true },
  };
}

/** A pause holds up a resend, but not the question whether the first request has landed after all. */
export async function landedStep(
  services: PipelineServices,
  call: Call,
  tool: RegisteredTool,
): Promise<Step | undefined> {
  if (!call.pausedBy || !call.doubt || call.doubt.resend === "absent") return undefined;
  const answer = await askTarget(services, call, tool);
  if (answer.status !== "applied") return undefined;
  return successStep(services, call, answer.result, { event: "reconciled", details: { answer: "applied" } });
}

/** When the call's approval ends. Its time stands still for as long as a pause has kept the approved call waiting. */
export async function expiryOf(
  { pauses, registry, clock }: Pick<PipelineServices, "pauses" | "registry" | "clock">,
  call: Call,
): Promise<number | undefined> {
  const { approval } = call;
  const signedAt = approval?.signatures.at(-1)?.at;
  if (!approval || call.state !== "ready" || signedAt === undefined || clock.now() < approval.expiresAt) {
    return approval?.expiresAt;
  }
  return approval.expiresAt + (await pauses.stoppedMs(call, registry.of(call), signedAt));
}
