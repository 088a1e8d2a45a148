import { checkStillExposed, requesterOf } from "../access/identity.ts";
import type { Plan } from "../checks/admission.ts";
import { askPolicy, authorise, checkState, keptTarget } from "../checks/authorise.ts";
import { type Candidate, checkSemantics, readArguments, restoreCandidate } from "../checks/candidate.ts";
import { duplicateTargets } from "../checks/duplicate.ts";
import { type Move, type Step, wakeStep } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { canonicalJson } from "../model/digest.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import {
  checkApproved,
  checkSigned,
  checkTargetUnchanged,
  expiryStep,
  hasExpired,
} from "../rules/approvals/recheck.ts";
import { standingOf } from "../rules/queue.ts";
import { backoffMs } from "../scheduling/backoff.ts";
import type { Release } from "../scheduling/semaphore.ts";
import type { Services } from "../services.ts";
import { asRefusal, errorFor, Trail } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { admit, deny } from "./admit.ts";
import { attempt, startStep } from "./attempt.ts";
import { launchOf } from "./dispatch.ts";
import { doubtStep, remembersKey } from "./doubt.ts";
import type { Caller } from "./origin.ts";

const mostPostponements = 5;

/** The first checks again, for a call that has waited, with the requester as they are now. */
async function candidateAgain(services: Services, call: Call, tool: RegisteredTool, trail: Trail): Promise<Candidate> {
  trail.begin("tool");
  const principal = await requesterOf(services, call);
  await checkStillExposed(services, call, tool, principal);
  trail.begin("structure");
  const candidate = await restoreCandidate(services, call, tool, principal);
  await checkSemantics(services, candidate, trail);
  return candidate;
}

/** Admits a call whose turn on its resource may have come. */
export async function resumeQueued(
  services: Services,
  call: Call,
  tool: RegisteredTool,
  caller?: Caller,
): Promise<Call> {
  const trail = new Trail();
  let candidate: Candidate;
  try {
    checkSigned(services, call, tool);
    candidate = await candidateAgain(services, call, tool, trail);
  } catch (error) {
    return deny(services, call, trail, asRefusal(error));
  }
  return admit(services, { call, candidate, trail, caller });
}

async function planAttempt(services: Services, call: Call, tool: RegisteredTool, trail: Trail): Promise<Plan> {
  const { clock, leaseMs } = services;
  const standing = call.resource ? await standingOf(services, call) : undefined;
  if (standing?.behind) {
    const wake: Move = [standing.behind, wakeStep(standing.behind, { kind: "call", id: call.id })];
    return { step: { set: { dueAt: clock.now() + leaseMs } }, others: [wake] };
  }
  trail.begin("approval");
  checkSigned(services, call, tool);
  const candidate = await candidateAgain(services, call, tool, trail);

  // The first request may have changed or removed the target. A duplicate of it is sent as it was, for the target to drop.
  const mayHaveLanded = call.doubt !== undefined && call.doubt.resend !== "absent";
  const isDuplicate = mayHaveLanded && remembersKey(tool.definition, call, clock.now());
  trail.begin("authorisation");
  const loaded = await authorise(services, candidate, isDuplicate ? call.target : undefined);
  const isAsItWas = isDuplicate && (call.target !== undefined || !tool.definition.load);
  const { target, judged } = isAsItWas
    ? await duplicateTargets(services, call, candidate, loaded)
    : { target: loaded, judged: loaded };
  const terms = await askPolicy(services, call, candidate, judged, "execute", trail);
  if (terms.amended && canonicalJson(readArguments(services, tool, terms.amended)) !== canonicalJson(call.arguments)) {
    throw refuse("CONFLICT", "The host's policy now amends this call. Propose it again.");
  }
  if (terms.notBefore !== undefined) {
    return {
      step: {
        event: "deferred",
        details: trail.details(),
        set: { notBefore: terms.notBefore, dueAt: terms.notBefore },
      },
    };
  }
  trail.begin("state");
  if (!isAsItWas) await checkState(services, call, candidate, target);
  trail.begin("approval");
  if (!isAsItWas) await checkTargetUnchanged(services, call, candidate, target);
  await checkApproved(services, call, candidate, judged, terms);
  trail.begin();
  const launch = await launchOf(services, call, candidate, target);

  // The checks take time, so what depends on the time comes last.
  if (hasExpired(call, clock.now())) return { step: expiryStep(call) };
  if (call.doubt?.resend === "idempotent" && !remembersKey(tool.definition, call, clock.now())) {
    throw refuse("CONFLICT", "The target may have forgotten the call's key, so it was not sent again.");
  }
  const step = startStep(services, call, trail.details());
  step.set.target = keptTarget(tool, target);
  return { step, launch, others: standing?.passes.map((other) => [other, { set: {} }]) };
}

/** A passing fault puts the attempt off. Any other refusal ends the call, unless an earlier attempt is in doubt. */
function refusalStep(services: Services, call: Call, trail: Trail, refusal: Refusal): Step {
  const now = services.clock.now();
  const postponed = (call.postponed ?? 0) + 1;
  // Rather than waste what people have signed, it waits for as long as their approval lasts.
  const isPatient = call.attempts.length === 0 && now < (call.approval?.expiresAt ?? 0);
  const error = errorFor(services, call.id, refusal);
  if (refusal.retryable && (postponed <= mostPostponements || isPatient)) {
    const delayMs = Math.max(refusal.retryAfterMs ?? 0, backoffMs(postponed, 200, 60_000, services.random));
    const dueAt = Math.min(now + delayMs, isPatient ? (call.approval?.expiresAt ?? 0) : Number.POSITIVE_INFINITY);
    return {
      event: postponed <= mostPostponements ? "retrying" : undefined,
      details: { error },
      set: { postponed, dueAt },
    };
  }
  const denial = trail.denial(services, call, refusal);
  return call.doubt
    ? doubtStep(services, call, { details: denial.details, set: { postponed: undefined } }, error)
    : denial;
}

/** Checks a ready call again and makes its next attempt. It gives the call back unchanged if another process moved it. */
export async function resumeReady(
  services: Services,
  call: Call,
  tool: RegisteredTool,
  caller?: Caller,
): Promise<Call> {
  const { ledger, clock, slots } = services;
  if (clock.now() < (call.notBefore ?? 0))
    return (await ledger.commit([call, { set: { dueAt: call.notBefore } }])) ?? call;
  const trail = new Trail();
  let release: Release | undefined;
  try {
    let plan: Plan;
    try {
      release = await slots.acquire(tool);
      plan = await planAttempt(services, call, tool, trail);
    } catch (error) {
      plan = { step: refusalStep(services, call, trail, asRefusal(error)) };
    }
    const stored = await ledger.commit([call, plan.step], ...(plan.others ?? []));
    return stored && plan.launch ? await attempt(services, stored, plan.launch, caller) : (stored ?? call);
  } finally {
    release?.();
  }
}
