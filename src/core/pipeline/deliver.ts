import { outcomeOf } from "../access/views.ts";
import { type Ledger, resultEntry } from "../ledger/ledger.ts";
import { type Call, isChange } from "../model/call.ts";
import type { Outcome } from "../model/outcome.ts";
import { isOpen } from "../model/states.ts";
import { awaitsCollection, hasChangedSince, isUntoldFailure } from "../rules/repeats.ts";
import { asStoreError } from "../scheduling/persist.ts";
import type { PipelineServices } from "./services.ts";

type Services = Pick<PipelineServices, "ledger" | "clock">;

function toBeAskedAgain({ id, tool }: Call): Outcome {
  return { callId: id, tool, status: "unknown", safeToRepeat: true };
}

/** A call's outcome. A replay says so if its record has changed since. */
export async function tell(ledger: Ledger, final: Call, replayed: boolean): Promise<Outcome> {
  const outcome = outcomeOf(final, replayed);
  if (!replayed || outcome.status !== "succeeded") return outcome;
  try {
    return (await hasChangedSince(ledger, final)) ? { ...outcome, changedSince: true } : outcome;
  } catch (error) {
    asStoreError(error);
    return toBeAskedAgain(final);
  }
}

/**
 * The outcome to give once `mark` has recorded its delivery. If that fails, an approved change's success is kept
 * back: the ledger would take the requester's next wish for it, or for one that it overtook, as a collection.
 */
export async function onceMarked(
  { report }: Pick<PipelineServices, "report">,
  final: Call,
  outcome: Outcome,
  mark: () => Promise<unknown>,
): Promise<Outcome> {
  // This outcome tells nothing, so nothing is delivered.
  if ("safeToRepeat" in outcome) return outcome;
  try {
    await mark();
  } catch (error) {
    report(asStoreError(error));
    if (final.state === "succeeded" && isChange(final) && awaitsCollection(final)) return toBeAskedAgain(final);
  }
  return outcome;
}

/** From here on, the requester is taken to know that the call succeeded, or how it failed where a repeat would tell them. */
export async function markDelivered({ ledger, clock }: Services, final: Call): Promise<void> {
  if (final.state !== "succeeded" && final.state !== "errored" && !isUntoldFailure(final)) return;
  // A late success may have replaced the failure that is being told.
  await ledger.update(final, (call) =>
    call.deliveredAt === undefined && call.state === final.state
      ? { set: { deliveredAt: clock.now(), unconfirmed: undefined } }
      : undefined,
  );
}

/** Records that this turn is showing a hold which arose after its requester had been answered. True the first time. */
export async function markShown({ ledger }: Services, held: Call, turnKey: string): Promise<boolean> {
  let isFirst = false;
  await ledger.update(held, (call) => {
    isFirst = call.shownIn === null;
    return isFirst ? { set: { shownIn: turnKey } } : undefined;
  });
  return isFirst;
}

/**
 * Records what the model is being told of `row`, whose outcome is that of `final`.
 * Resolves true if that is news: the end of a call that it knows as open, or a hold that it has not heard of.
 */
export async function markReported(services: Services, row: Call, final: Call, turnKey: string): Promise<boolean> {
  const { ledger, clock } = services;
  if (isOpen(final.state)) {
    const marked = await ledger.update(row, (call) => (call.unreported ? undefined : { set: { unreported: true } }));
    return markShown(services, marked.id === final.id && marked.state === final.state ? marked : final, turnKey);
  }
  let ends = false;
  const isOwn = row.id === final.id;
  await ledger.update(row, (call) => {
    // A late success may have replaced the ending that is being told, and is still news.
    ends = call.unreported === true && (!isOwn || call.state === final.state);
    const isUndelivered = isOwn && final.state === "succeeded" && call.deliveredAt === undefined;
    if ((!ends && !isUndelivered) || (isOwn && call.state !== final.state)) return undefined;
    // A result from another conversation enters this one only now.
    const writes = final.stream === row.stream ? [] : [resultEntry(row, clock.now())];
    const deliveredAt = call.deliveredAt ?? clock.now();
    return { set: { unreported: undefined, unconfirmed: undefined, deliveredAt }, writes };
  });
  if (!isOwn) await markDelivered(services, final);
  return ends;
}
