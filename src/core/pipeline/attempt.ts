import type { Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { sleep } from "../model/clock.ts";
import { refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { asStoreError, keepTrying } from "../scheduling/persist.ts";
import type { Services } from "../services.ts";
import { dispatch, type Launch, type Reply } from "./dispatch.ts";
import { type Caller, isListening } from "./origin.ts";
import { type Ending, endingOf, settleStep } from "./settle.ts";

/** No row has this version, so no commit can build on a copy that carries it. */
const neverStored = 2 ** 30;

/** Records the next attempt, under a lease. Nothing is sent until this has committed. */
export function startStep({ clock, leaseMs }: Services, call: Call, details: Step["details"]): Step {
  const startedAt = clock.now();
  const attempts = [...call.attempts, { startedAt }];
  const leaseUntil = startedAt + leaseMs;
  return {
    event: "started",
    details: { ...details, attempt: attempts.length },
    set: { state: "running", attempts, leaseUntil, dueAt: leaseUntil, postponed: undefined, notBefore: undefined },
  };
}

/** Renews the attempt's lease. The returned function stops that, and gives the call as it was last seen. */
function keepLease({ clock, ledger, leaseMs, report }: Services, started: Call): () => Call {
  let known = started;
  let isOver = false;
  const renewal = (call: Call): Step | undefined => {
    isOver ||= call.state !== "running" || call.attempts.length !== started.attempts.length;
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

/** Marks a final outcome as given, in the commit that makes it, when the requester is there to take it. */
function delivered(step: Step, now: number, caller: Caller | undefined): Step {
  if (!isListening(caller) || caller?.awaitsOthers || !step.set.state || isOpen(step.set.state)) return step;
  return { ...step, set: { ...step.set, deliveredAt: now } };
}

function withoutOutput(ending: Ending): Ending {
  if (ending.kind !== "result") return ending;
  return { ...ending, result: { output: null, withheld: "The result was withheld because it could not be stored." } };
}

/** Stores an ending. If the store will not take it, the caller still learns of a success, and it is stored later. */
async function record(services: Services, known: Call, ending: Ending, caller?: Caller): Promise<Call> {
  const stepFor = (call: Call, form: Ending): Step | undefined => {
    const step = settleStep(services, call, form);
    return step && delivered(step, services.clock.now(), caller);
  };
  const store = (form: Ending): Promise<Call> => services.ledger.update(known, (call) => stepFor(call, form));
  try {
    return await store(ending);
  } catch (error) {
    services.report(asStoreError(error));
  }
  // The output itself may be what the store cannot take. The call must settle without it.
  keepTrying(services, (failures) =>
    store(ending).catch((error: unknown) => (failures > 2 ? store(withoutOutput(ending)) : Promise.reject(error))),
  );
  const unstored = { ...known, ...stepFor(known, ending)?.set, version: neverStored };
  if (unstored.state === "failed" && known.effect !== "read") {
    // Until the refusal is stored, another process may find the lease lapsed and send the change again.
    return { ...known, version: neverStored, doubt: { since: services.clock.now(), asks: 0 } };
  }
  return unstored.state === "ready" ? known : unstored;
}

/** Makes the attempt that `started` has just recorded, and stores how it ended. */
export async function attempt(services: Services, started: Call, launch: Launch, caller?: Caller): Promise<Call> {
  const stopLease = keepLease(services, started);
  // A process that stalled past its lease may have been declared dead, and the change sent again by another.
  const isLapsed = services.clock.now() >= (started.leaseUntil ?? 0);
  const reply = isLapsed
    ? ({ end: "refused", refusal: refuse("UNAVAILABLE", "The lease ended before the call was sent.") } as const)
    : await dispatch(services, started, launch, caller);
  const ending = await endingOf(services, started, launch, reply);
  const call = await record(services, stopLease(), ending, caller);
  if ("late" in reply && launch.candidate.tool.isChange) {
    const recordLate = async (late: Reply): Promise<void> => {
      if (late.end !== "threw") await record(services, call, await endingOf(services, started, launch, late));
    };
    reply.late.then((late) => services.background.track(recordLate(late))).catch(services.report);
  }
  return call;
}

/** Runs a read that nothing holds up. It takes no lease, and the step that comes back is its only record. */
export async function readStep(services: Services, unstored: Call, launch: Launch, caller?: Caller): Promise<Step> {
  const { clock, closing } = services;
  for (let { attempts } = unstored; ; ) {
    const call: Call = { ...unstored, state: "running", attempts: [...attempts, { startedAt: clock.now() }] };
    const ending = await endingOf(services, call, launch, await dispatch(services, call, launch, caller));
    const step = settleStep(services, call, ending) as Step;
    if (step.set.state !== "ready")
      return delivered({ ...step, set: { state: "running", ...step.set } }, clock.now(), caller);
    attempts = step.set.attempts ?? [];
    await sleep(clock, (step.set.dueAt ?? 0) - clock.now(), caller?.signal ?? closing);
  }
}
