import { repeatClaimsOf, takeClaims } from "../ledger/claims.ts";
import { afterStep, type Ledger, type Move, type Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import { type Call, isAwaitingCompletion, isChange, isUnsent } from "../model/call.ts";
import { plainError } from "../model/errors.ts";
import type { StoredCall } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import type { PreparedResult } from "../results/prepare.ts";
import { isIdentical, stands } from "../rules/keys.ts";
import { successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";

/** A success for a call that has settled. It matters if the call was written off, or has now happened twice. */
export function lateSuccessStep(services: PipelineServices, call: Call, result: PreparedResult, noted: Step): Step {
  if (call.state === "failed" && isChange(call)) {
    const writtenOffAt = (call as Partial<StoredCall>).order?.settled ?? 0;
    const set = {
      ...noted.set,
      writtenOffAt,
      deliveredAt: undefined,
      unreported: true,
      attention: "late_result",
    } as const;
    const step = successStep(services, call, result, { ...noted, event: "late_result", set });
    if (!call.undoes) return step;
    const wakeOriginal = { type: "wake", waker: { kind: "call", id: call.undoes }, at: services.clock.now() } as const;
    return { ...step, writes: [...(step.writes ?? []), wakeOriginal] };
  }
  const successes = noted.set?.attempts?.filter((attempt) => attempt.end === "succeeded").length ?? 0;
  const deduplicates = services.registry.of(call)?.definition.idempotent;
  const isHarmless = !isChange(call) || (call.state === "succeeded" && (successes < 2 || deduplicates));
  return isHarmless ? noted : { ...noted, event: "late_result", set: { ...noted.set, attention: "late_result" } };
}

/** What becomes of an unsent call that took a claim while `late` was not known to have happened. */
function supersededStep(retry: Call, late: Call): Step {
  if (retry.owner === late.owner && isIdentical(retry, late)) {
    return { to: { state: "repeated", repeatOf: late.id }, event: "repeated", details: { callId: late.id } };
  }
  const message = say("late_success");
  return endStep("denied", plainError(retry.id, "CONFLICT", message), { callId: late.id });
}

/** Such a call is no retry of `late`: its requester had an identical success already, and asked for one more. */
async function followsAnotherSuccess(ledger: Ledger, { mayRepeat }: Call, late: Call): Promise<boolean> {
  const earlier = mayRepeat && (await ledger.finalOf(mayRepeat.callId));
  return earlier?.state === "succeeded" && earlier.id !== late.id && stands(ledger, earlier);
}

/** Where `step` shows that a written-off call landed or was accepted, it takes its keys back from any retry that is still unsent. */
export async function takingBackClaims(ledger: Ledger, call: Call, step: Step): Promise<Step> {
  if (call.state !== "failed") return step;
  const isAcceptedLate = !isAwaitingCompletion(call) && isAwaitingCompletion(afterStep(call, step));
  if (step.to?.state !== "succeeded" && !isAcceptedLate) return step;
  return takingClaims(ledger, call, repeatClaimsOf(call), step);
}

/** Adds to the step of a call that has happened the taking of those `wanted` claims that no other effect holds. */
export async function takingClaims(ledger: Ledger, call: Call, wanted: readonly string[], step: Step): Promise<Step> {
  const claims = await ledger.store.claims(wanted);
  const others: Move[] = [];
  const names = wanted.filter((name) => claims.every((claim) => claim.name !== name));
  for (const { name, call: holder } of claims) {
    const retry = holder && (await ledger.final(holder));
    if (!retry || retry.id === call.id) continue;
    if (isUnsent(retry) && !(await followsAnotherSuccess(ledger, retry, call)))
      others.push([retry, supersededStep(retry, call)]);
    else if (await stands(ledger, retry)) continue;
    names.push(name);
  }
  return { ...step, writes: [...(step.writes ?? []), ...takeClaims(call, names, claims)], others };
}
