import { afterStep, type Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import { type Call, isChange } from "../model/call.ts";
import type { CallError } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { backoffMs } from "../scheduling/backoff.ts";
import { asStoreError, keepTrying } from "../scheduling/persist.ts";
import { doubtStep } from "./doubt.ts";
import type { Attempted, Ending } from "./ending.ts";
import { lateSuccessStep, takingBackClaims } from "./late-success.ts";
import { acceptanceStep } from "./long-work.ts";
import { type Caller, isListening } from "./request.ts";
import { successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";

/** No row has this version, so no commit can build on a copy that carries it. */
const neverStored = 2 ** 30;

const mostReconnects = 8;
const outageMs = 10 * 60 * 1000;
const longestOutageDelayMs = 30_000;

/** Rather than waste what people have signed, a call that its target has never taken waits out a restart. */
function outageDelayMs({ clock, random }: PipelineServices, call: Call, error: CallError): number | undefined {
  const { approval, attempts, charges = [] } = call;
  if (!approval) return undefined;
  const delayMs = Math.max(error.retryAfterMs ?? 0, backoffMs(attempts.length, 100, longestOutageDelayMs, random));
  // Its budgets were charged at the first attempt, so it must not be paid in a later window.
  const windowEnds = charges.map(({ until }) => until);
  const endsAt = Math.min(approval.expiresAt, (attempts[0]?.startedAt ?? 0) + outageMs, ...windowEnds);
  return clock.now() + delayMs < endsAt ? delayMs : undefined;
}

function retryDelayMs(services: PipelineServices, call: Call, error: CallError): number | undefined {
  const { retry } = services.registry.of(call)?.definition ?? {};
  const { attempts = 3, baseDelayMs = 100, maxDelayMs = 5000 } = retry ?? {};
  const { retryable, retryAfterMs = 0 } = error;
  if (!retryable) return undefined;
  // Only the user can mend this. An approved call goes back to wait for them, and any other tells them at once.
  if (error.connect) return call.approval && call.attempts.length < mostReconnects ? 0 : undefined;
  if (call.attempts.length >= attempts || retryAfterMs > maxDelayMs)
    return retry ? undefined : outageDelayMs(services, call, error);
  return Math.max(retryAfterMs, backoffMs(call.attempts.length, baseDelayMs, maxDelayMs, services.random));
}

function errorStep(services: PipelineServices, call: Call, ending: Ending & { kind: "error" }, noted: Step): Step {
  const { attempt, error } = ending;
  const details = { ...noted.details, error };
  const othersMayHaveLanded = call.attempts.some((other, index) => index !== attempt - 1 && other.end !== "refused");
  if (isChange(call) && othersMayHaveLanded) {
    // "Already submitted" on a resend speaks for this attempt alone.
    if (call.state !== "running") return noted;
    return doubtStep(services, call, { set: noted.set, details }, error.retryable ? undefined : error);
  }
  const delayMs =
    ending.end === "refused" && call.state === "running" ? retryDelayMs(services, call, error) : undefined;
  if (delayMs === undefined) return { ...endStep("failed", error, details), set: noted.set };
  return {
    to: { state: "ready" },
    event: "retrying",
    details,
    set: { ...noted.set, dueAt: services.clock.now() + delayMs },
  };
}

/** What an attempt's ending does to the call as it now stands. Only a success counts once a later attempt has begun. */
export function settleStep(services: PipelineServices, call: Call, ending: Ending): Step | undefined {
  const { attempt, end, detail } = ending;
  const own = call.attempts[attempt - 1];
  // A commit that was reported as failed may have landed, so the same ending can come twice.
  if (!own || own.end === end || call.erased) return undefined;
  const now = services.clock.now();
  const attempts = call.attempts.with(attempt - 1, { ...own, endedAt: now, end, detail });
  const noted: Step = { set: { attempts }, details: { attempt, cause: detail } };
  const isLatest = isOpen(call.state) && call.attempts.length === attempt && call.asks === undefined;
  switch (ending.kind) {
    case "result":
      if (isOpen(call.state)) return successStep(services, call, ending.result, { ...noted, event: "succeeded" });
      return lateSuccessStep(services, call, ending.result, noted);
    case "hand-off": {
      if (!isLatest || call.state !== "running") return noted;
      const set = { attempts, dueAt: undefined, unreported: true, wasHandedOff: true } as const;
      return { ...noted, to: { state: "running", handedTo: ending.runId }, event: "handed_off", set };
    }
    case "accepted":
      return noted;
    case "error":
      return isLatest ? errorStep(services, call, ending, noted) : noted;
    case "doubt":
      if (isLatest && call.state === "running") {
        return doubtStep(services, call, { ...noted, set: { attempts, answer: ending.answer ?? call.answer } });
      }
      // The request is no longer open here, so an `absent` that was not believed now can be.
      return call.state === "unknown" && call.dueAt !== undefined ? { ...noted, set: { attempts, dueAt: now } } : noted;
  }
}

/** Marks a final outcome as given, in the commit that makes it, when the requester is there to take it. */
export function deliveredStep(step: Step, now: number, caller: Caller | undefined): Step {
  const { to } = step;
  if (!isListening(caller) || caller?.awaitsOthers || !to || isOpen(to.state)) return step;
  const told = to.state === "succeeded" ? { ...to, unconfirmed: undefined } : to;
  return { ...step, to: told, set: { ...step.set, deliveredAt: now } };
}

function withoutOutput(ending: Ending): Ending {
  if (ending.kind !== "result") return ending;
  return { ...ending, result: { output: null, withheld: "The result was withheld because it could not be stored." } };
}

/** Stores an ending. If the store will not take it, the caller still learns of a success, and it is stored later. */
async function record(services: PipelineServices, known: Call, ending: Ending, caller?: Caller): Promise<Call> {
  const { ledger, clock } = services;
  const store = (form: Ending, toldTo?: Caller): Promise<Call> =>
    ledger.update(known, async (call) => {
      let step = settleStep(services, call, form);
      if (step && form.kind === "accepted") step = await acceptanceStep(services, call, form.job, step);
      return step && takingBackClaims(ledger, call, deliveredStep(step, clock.now(), toldTo));
    });
  try {
    return await store(ending, caller);
  } catch (error) {
    services.report(asStoreError(error));
  }
  // The output itself may be what the store cannot take. The call must settle without it.
  keepTrying(services, (failures) =>
    store(ending, caller).catch((error: unknown) =>
      failures > 2 ? store(withoutOutput(ending), caller) : Promise.reject(error),
    ),
  );
  const unstored = { ...afterStep(known, settleStep(services, known, ending) ?? {}), version: neverStored };
  if (unstored.state === "ready") return known;
  if (unstored.state === "succeeded" || !isChange(known)) return unstored;
  // Until the ending is stored, another process may find the lease lapsed and send the change again.
  return afterStep(
    { ...known, answer: unstored.answer, version: neverStored },
    { to: { state: "unknown", doubt: { since: clock.now(), asks: 0 } } },
  );
}

/** Stores how an attempt ended, and later a reply that comes after the runtime stopped waiting. */
export async function settle(services: PipelineServices, attempted: Attempted, caller?: Caller): Promise<Call> {
  const call = await record(services, attempted.call, attempted.ending, caller);
  attempted.late?.then((late) => services.background.track(record(services, call, late))).catch(services.report);
  return call;
}
