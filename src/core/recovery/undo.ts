import { noSuchCall, owns, reach } from "../approvals/person.ts";
import type { Call } from "../calls/call.ts";
import type { Outcome } from "../calls/outcome.ts";
import { isOpen } from "../calls/states.ts";
import { outcomeOf } from "../calls/views.ts";
import { refuse } from "../errors.ts";
import type { Identity } from "../kernel.ts";
import { follow, inHand } from "../pipeline/follow.ts";
import { asRefusal, errorFor } from "../pipeline/guard.ts";
import type { Services } from "../services.ts";
import { compensate, compensationStep } from "./compensate.ts";
import { checkUndoable } from "./resolve.ts";

async function undoCall(services: Services, row: Call, by: string): Promise<Call> {
  const { ledger, registry } = services;
  const known = await ledger.final(row);
  if (known.state !== "succeeded") {
    throw refuse("CONFLICT", `Only a succeeded change can be undone, and this is ${known.state}.`);
  }
  checkUndoable(services, known);
  const tool = registry.get(known.tool);
  if (!tool) throw refuse("UNAVAILABLE", `This process does not have the tool "${known.tool}".`);

  return inHand(services, known.id, async () => {
    const asked = await ledger.update(known, ({ compensation }) =>
      compensation && compensation.state !== "failed" ? undefined : compensationStep(services, by),
    );
    const level = (original: Call): Promise<Call> | Call =>
      original.compensation?.state === "open" ? compensate(services, original, tool) : original;
    await level(asked);
    const made = await ledger.get(asked.compensation?.callId ?? "");
    if (!made) throw refuse("CONFLICT", "The record of the compensating call is no longer kept.");
    const final = await inHand(services, made.id, () => follow(services, made, made.id));
    if (!isOpen(final.state)) await level((await ledger.get(known.id)) ?? asked);
    return final;
  });
}

/**
 * The outcome is that of the compensating call. With no `identity`, the package itself asks, for the call's own
 * principal: the compensating call still checks their rights, and reaches an operator if they have lost them.
 */
export async function undo(services: Services, identity: Identity | undefined, id: string): Promise<Outcome> {
  try {
    const reached = identity && (await reach(services, identity, id));
    const call = identity ? reached?.call : await services.ledger.get(id);
    if (!call || (reached && !owns(reached.person, call))) throw noSuchCall();
    return outcomeOf(await undoCall(services, call, reached?.person.name ?? call.principal));
  } catch (error) {
    return { callId: id, tool: "", status: "failed", error: errorFor(services, id, asRefusal(error)) };
  }
}
