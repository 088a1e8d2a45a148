import { checkStillExposed, requesterOf } from "../access/identity.ts";
import { type Candidate, callerKeyOf, candidateOf, restoreCandidate } from "../checks/candidate.ts";
import { type Step, wakeStep } from "../ledger/ledger.ts";
import type { Call, Compensation } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { carriesRedaction } from "../results/redact.ts";
import { firstPlace } from "../rules/queue.ts";
import type { Services } from "../services.ts";
import { asRefusal, guard, Trail } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { admit, deny } from "./admit.ts";
import { newCall } from "./origin.ts";
import { fullOutputOf } from "./results.ts";

/** Asks for a succeeded change to be taken back. The compensating call's id is fixed here, so only one is ever made. */
export function compensationStep({ newId, clock }: Services, by: string, operator?: true): Step {
  const compensation: Compensation = { state: "open", by, operator, callId: newId("call") };
  return {
    event: "compensation",
    details: { answer: "open", by, operator, callId: compensation.callId },
    set: { compensation, dueAt: clock.now(), attention: undefined },
  };
}

/** Makes the compensating call, for the original's requester and through the whole pipeline. */
async function proposeUndo(
  services: Services,
  original: Call,
  compensation: Compensation,
  tool: RegisteredTool,
): Promise<Call> {
  const { callId: id, operator } = compensation;
  const response = `undo:${id}`;
  const call = newCall(services, original, {
    id,
    response,
    position: 0,
    tool: tool.name,
    undoes: original.id,
    detached: true,
  });
  const trail = new Trail();
  let candidate: Candidate;
  try {
    trail.begin("tool");
    const { undo } = tool.definition;
    if (!undo) throw refuse("CONFLICT", `"${tool.name}" has no undo.`);
    const principal = await requesterOf(services, original);
    const { input } = await restoreCandidate(services, original, tool, principal);
    const output = await fullOutputOf(services, original);
    const proposal = await guard(services, "undo", () => undo({ input, principal, target: original.target, output }));
    const undoing = services.registry.get(proposal?.name);
    if (!undoing)
      throw refuse("UNKNOWN_TOOL", `The undo of "${tool.name}" names a tool that this runtime does not have.`);
    if (carriesRedaction(proposal.arguments, [original.arguments, original.target])) {
      throw refuse("INVALID_ARGUMENT", `The undo of "${tool.name}" uses a value that was removed as a secret.`);
    }
    Object.assign(call, { tool: undoing.name, effect: undoing.definition.effect });
    await checkStillExposed(services, call, undoing, principal);
    candidate = await candidateOf(services, undoing, principal, proposal.arguments, trail);
  } catch (error) {
    return deny(services, call, trail, asRefusal(error));
  }
  // Its own key: two like changes each need their own undo, however alike those are.
  call.keys = [callerKeyOf(call.owner, response)];
  if (operator) call.place = firstPlace;
  return admit(services, { call, candidate, trail });
}

function closingStep(compensation: Compensation, undo: Call): Step {
  const state = undo.state === "succeeded" ? "succeeded" : "failed";
  return {
    event: "compensation",
    details: { answer: state, callId: undo.id, error: undo.error },
    set: {
      compensation: { ...compensation, state, error: undo.error?.message },
      attention: state === "failed" ? "compensation_failed" : undefined,
      dueAt: undefined,
    },
  };
}

/** Makes the compensating call if there is none yet, and brings the original level with it. */
export async function compensate(services: Services, original: Call, tool: RegisteredTool): Promise<Call> {
  const { ledger } = services;
  const { compensation } = original;
  if (compensation?.state !== "open") {
    // The success of an undo that was written off may have come late.
    const undo = compensation?.state === "failed" ? await ledger.finalOf(compensation.callId) : undefined;
    const step =
      compensation && undo?.state === "succeeded" ? closingStep(compensation, undo) : { set: { dueAt: undefined } };
    return (await ledger.commit([original, step])) ?? original;
  }
  const made = (await ledger.get(compensation.callId)) ?? (await proposeUndo(services, original, compensation, tool));
  // Read again, since `made` may be an ending that the store has not taken yet.
  const undo = await ledger.final((await ledger.get(made.id)) ?? made);
  const stored = isOpen(undo.state)
    ? await ledger.commit(
        [original, { set: { dueAt: undefined } }],
        [undo, wakeStep(undo, { kind: "call", id: original.id })],
      )
    : await ledger.commit([original, closingStep(compensation, undo)]);
  return stored ?? original;
}
