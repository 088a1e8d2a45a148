import type { Passed } from "../checks/sequence.ts";
import type { Step } from "../ledger/ledger.ts";
import { type Call, inStage, type StoredApproval } from "../model/call.ts";
import { sleep } from "../model/clock.ts";
import { refuse } from "../model/errors.ts";
import { say } from "../model/text/phrase.ts";
import type { Clearance } from "../rules/approvals/clearance.ts";
import { issueApproval } from "../rules/approvals/credential.ts";
import { progressFields } from "../rules/approvals/progress.ts";
import { tallyOf } from "../rules/approvals/tally.ts";
import { fingerprintOf } from "../tools/fingerprint.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { dispatch } from "./dispatch.ts";
import { type Attempted, endingOf } from "./ending.ts";
import type { Caller, Launch } from "./request.ts";
import type { PipelineServices } from "./services.ts";
import { deliveredStep, settleStep } from "./settle.ts";

/** Records the next attempt, under a lease. Nothing is sent until this has committed. */
export function startStep(
  { clock, leaseMs }: Pick<PipelineServices, "clock" | "leaseMs">,
  call: Call,
  tool: RegisteredTool,
  details: Step["details"],
): Step {
  const startedAt = clock.now();
  const { idempotent, reconcile } = tool.definition;
  const unkeyed = tool.isChange && !idempotent && !reconcile ? ({ unkeyed: true } as const) : undefined;
  const attempts = [...call.attempts, { startedAt, fingerprint: fingerprintOf(tool), ...unkeyed }];
  const leaseUntil = startedAt + leaseMs;
  return {
    to: { state: "running", leaseUntil, doubt: call.doubt },
    event: "started",
    details: { ...details, attempt: attempts.length },
    set: { attempts, dueAt: leaseUntil },
  };
}

/** Holds the call for a new approval, in place of an attempt. An `earlier` one stays in force beside it. */
export async function holdStep(
  services: PipelineServices,
  call: Call,
  { candidate, target, terms: { notBefore } }: Passed,
  { hold, grants }: Clearance,
  details: Step["details"],
  earlier?: { approval: StoredApproval; endsAt: number },
): Promise<Step> {
  const issued = await issueApproval(services, call, candidate, target, { ...hold, notBefore, earlier });
  const { approval, awaited, dueAt } = progressFields(call, issued, tallyOf(call, issued, []), issued.requestedAt);
  return {
    to: { state: "held", approval, notBefore, shownIn: call.version > 0 ? null : undefined },
    event: "held",
    details: { ...details, digest: approval.digest },
    set: { provenance: candidate.provenance, grants: grants?.ids, awaited, dueAt, unreported: true },
  };
}

/** Renews the attempt's lease. The returned function stops that, and gives the call as it was last seen. */
function keepLease({ clock, ledger, leaseMs, report }: PipelineServices, started: Call): () => Call {
  let known = started;
  let isOver = false;
  const renewal = (call: Call): Step | undefined => {
    isOver ||= call.state !== "running" || call.asks !== undefined || call.attempts.length !== started.attempts.length;
    const leaseUntil = clock.now() + leaseMs;
    return isOver ? undefined : { set: { leaseUntil, dueAt: leaseUntil } };
  };
  const beat = async (): Promise<void> => {
    known = await ledger.update(known, renewal).catch((error: unknown) => {
      report(error);
      return known;
    });
    if (!isOver) cancel = clock.after(leaseMs / 3, beat);
  };
  let cancel = clock.after(leaseMs / 3, beat);
  return () => {
    isOver = true;
    cancel();
    return known;
  };
}

/** Makes the attempt that `started` has just recorded. */
export async function attempt(
  services: PipelineServices,
  started: Call,
  launch: Launch,
  caller?: Caller,
): Promise<Attempted> {
  const stopLease = keepLease(services, started);
  // A process that stalled past its lease may have been declared dead, and the change sent again by another.
  const isLapsed = services.clock.now() >= (started.leaseUntil ?? 0);
  const reply = isLapsed
    ? ({ end: "refused", refusal: refuse("UNAVAILABLE", say("lease_ended")) } as const)
    : await dispatch(services, started, launch, caller);
  const ending = await endingOf(services, started, launch, reply);
  const awaitsMore = "late" in reply && launch.candidate.tool.isChange;
  const late = awaitsMore ? reply.late.then((lateReply) => endingOf(services, started, launch, lateReply)) : undefined;
  return { call: stopLease(), ending, late };
}

/** Runs a read that nothing holds up. It takes no lease, and the step that comes back is its only record. */
export async function attemptRead(
  services: PipelineServices,
  unstored: Call,
  planned: Step,
  launch: Launch,
  caller?: Caller,
): Promise<Step> {
  const { clock, closing } = services;
  for (let { attempts } = unstored; ; ) {
    const call = inStage({ ...unstored, attempts: [...attempts, { startedAt: clock.now() }] }, { state: "running" });
    const ending = await endingOf(services, call, launch, await dispatch(services, call, launch, caller));
    const step = deliveredStep(settleStep(services, call, ending) as Step, clock.now(), caller);
    if (step.to?.state !== "ready") {
      return { ...step, set: { ...planned.set, ...step.set }, details: { ...planned.details, ...step.details } };
    }
    attempts = step.set?.attempts ?? [];
    await sleep(clock, (step.set?.dueAt ?? 0) - clock.now(), caller?.signal ?? closing);
  }
}
