import { resultEntry } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { isOpen } from "../model/states.ts";
import type { Services } from "../services.ts";

/** From here on, an identical proposal in a new turn is a new intent. */
export async function markDelivered({ ledger, clock }: Services, final: Call): Promise<void> {
  if (final.state !== "succeeded") return;
  await ledger.update(final, (call) =>
    call.deliveredAt === undefined ? { set: { deliveredAt: clock.now() } } : undefined,
  );
}

/**
 * Records what the model is being told of `row`, whose outcome is that of `final`.
 * Resolves true if the model had last been told that it was open, and this is what ends that.
 */
export async function markReported(services: Services, row: Call, final: Call): Promise<boolean> {
  const { ledger, clock } = services;
  if (isOpen(final.state)) {
    await ledger.update(row, (call) => (call.unreported ? undefined : { set: { unreported: true } }));
    return false;
  }
  let ends = false;
  const isOwn = row.id === final.id;
  await ledger.update(row, (call) => {
    ends = call.unreported === true;
    const isUndelivered = isOwn && call.state === "succeeded" && call.deliveredAt === undefined;
    if (!ends && !isUndelivered) return undefined;
    // A result from another conversation enters this one only now.
    const writes = final.stream === row.stream ? [] : [resultEntry(row, clock.now())];
    return { set: { unreported: undefined, deliveredAt: call.deliveredAt ?? clock.now() }, writes };
  });
  if (!isOwn) await markDelivered(services, final);
  return ends;
}
