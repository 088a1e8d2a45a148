import { noSuchCall, owns } from "../access/person.ts";
import { outcomeOf } from "../access/views.ts";
import type { Call } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Identity } from "../model/principal.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import { compensate, compensationStep } from "../pipeline/compensate.ts";
import { follow, whileReserved } from "../pipeline/follow.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";
import { reach } from "./deciding.ts";
import { checkUndoable } from "./resolve.ts";

async function undoCall(services: PipelineServices, row: Call, by: string): Promise<Call> {
  const { ledger, registry } = services;
  const known = await ledger.final(row);
  if (known.state !== "succeeded") {
    throw refuse("CONFLICT", say("not_undoable", { state: known.state }));
  }
  checkUndoable(services, known);
  const tool = registry.of(known);
  if (!tool) throw refuse("UNAVAILABLE", say("tool_missing", { tool: known.tool }));

  return whileReserved(services, known.id, async () => {
    const asked = await ledger.update(known, ({ compensation }) =>
      compensation && compensation.state !== "failed" ? undefined : compensationStep(services, by),
    );
    const level = (original: Call): Promise<Call> | Call =>
      original.compensation?.state === "open" ? compensate(services, original, tool) : original;
    await level(asked);
    const made = await ledger.get(asked.compensation?.callId ?? "");
    if (!made) throw refuse("CONFLICT", say("undo_not_kept"));
    const final = await whileReserved(services, made.id, () => follow(services, made, made.id));
    if (!isOpen(final.state)) await level((await ledger.get(known.id)) ?? asked);
    return final;
  });
}

/**
 * The outcome is that of the compensating call. With no `identity`, the package itself asks, for the call's own
 * principal: the compensating call still checks their rights, and reaches an operator if they have lost them.
 */
export async function undo(services: PipelineServices, identity: Identity | undefined, id: string): Promise<Outcome> {
  try {
    const reached = identity && (await reach(services, identity, id));
    const call = identity ? reached?.call : await services.ledger.get(id);
    if (!call || (reached && !owns(reached.person, call))) throw noSuchCall();
    return outcomeOf(await undoCall(services, call, reached?.person.name ?? call.principal));
  } catch (error) {
    return { callId: id, tool: "", status: "failed", error: errorFor(services, id, asRefusal(error)) };
  }
}
