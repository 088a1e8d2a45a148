import { checkStillExposed, findPrincipal, requesterOf } from "../access/identity.ts";
import { outcomeOf } from "../access/views.ts";
import { CheckLog } from "../checks/check-log.ts";
import type { ProposalSource } from "../checks/sequence.ts";
import { checkProposal, reading } from "../checks/sequence.ts";
import { callerKeyOf } from "../ledger/claims.ts";
import { type Step, wakeStep } from "../ledger/ledger.ts";
import { wholeResultOf } from "../ledger/originals.ts";
import type { Call, Compensation } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import { isRecord, type Json } from "../model/json.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Principal } from "../model/principal.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import type { Told } from "../model/text/reader.ts";
import type { Proposal } from "../model/tool.ts";
import { firstPlace } from "../rules/queue.ts";
import { restoreCandidate } from "../tools/candidate.ts";
import { asRefusal, guard } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { resultFieldsReadByUndo } from "../tools/undo-reads.ts";
import { newCall } from "./new-call.ts";
import { processCall } from "./pipeline.ts";
import type { PipelineServices } from "./services.ts";

/** Asks for a succeeded change to be taken back. The compensating call's id is fixed here, so only one is ever made. */
export function compensationStep({ newId, clock }: PipelineServices, by: string, operator?: true): Step {
  const compensation: Compensation = { state: "open", by, operator, callId: newId("call") };
  return {
    event: "compensation",
    details: { answer: "open", by, operator, callId: compensation.callId },
    set: { compensation, dueAt: clock.now(), attention: undefined },
  };
}

async function undoProposalOf(
  services: PipelineServices,
  original: Call,
  tool: RegisteredTool,
  principal: Principal,
): Promise<Proposal> {
  const { undo } = tool.definition;
  if (!undo) throw refuse("CONFLICT", say("no_undo", { tool: tool.name }));
  const { input, client } = await restoreCandidate(services, original, tool, principal);
  const whole = await wholeResultOf(services, outcomeOf(original) as Outcome & { status: "succeeded" });
  const context = {
    ...{ input, principal, client, target: original.target },
    // An undo that works from the input alone does not need the result.
    get output(): Json {
      if ("missing" in whole) throw refuse("CONFLICT", say("undo_needs_result", { why: whole.missing }));
      return whole.original ? whole.original.output : whole.output;
    },
  };
  return guard(services, "undo", () => undo(context));
}

/** Refuses a result that the tool's `undo` reads and can make no valid call of, while its author can still mend it. */
export async function checkUndoWorksFrom(services: PipelineServices, original: Call, output: unknown): Promise<void> {
  const tool = services.registry.of(original);
  const undo = tool?.definition.undo;
  const principal = undo && (await findPrincipal(services, original.principal));
  if (!tool || !undo || !principal) return;
  const { input, client } = await restoreCandidate(services, original, tool, principal);
  const context = { input, principal, client, target: original.target };
  const fields = await resultFieldsReadByUndo(tool.definition, context);
  if (fields.length === 0) return;
  const missing = fields.filter((name) => !isRecord(output) || output[name] === undefined);
  let fault: Told | undefined;
  try {
    const proposal = await guard(services, "undo", () => undo({ ...context, output }));
    const undoing = services.registry.get(proposal.name);
    if (undoing) await reading(services, proposal.arguments, client)(undoing, principal);
    // A missing field that was put into a text passes any schema.
    if (missing.length === 0 || !JSON.stringify(proposal.arguments).includes("undefined")) return;
  } catch (error) {
    const { message, phrase } = asRefusal(error);
    if (missing.length === 0) fault = { message, phrase };
  }
  const issues = missing.map((path) => ({ path, message: "The undo needs this." }));
  throw refuse("INVALID_ARGUMENT", say("undo_needs_fields", { fields, fault }), { issues });
}

/** Makes the compensating call, for the original's requester and through the whole pipeline. */
async function proposeUndo(
  services: PipelineServices,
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
  // Its own key: two like changes each need their own undo, however alike those are.
  call.keys = [callerKeyOf(call.owner, response)];
  if (operator) call.place = firstPlace;
  let proposal: Proposal;
  const source: ProposalSource = {
    async tool() {
      const principal = await requesterOf(services, original);
      proposal = await undoProposalOf(services, original, tool, principal);
      const undoing = services.registry.get(proposal?.name);
      if (!undoing) {
        throw refuse("UNKNOWN_TOOL", say("undo_tool_missing", { tool: tool.name }));
      }
      const { effect, binding } = undoing.definition;
      Object.assign(call, { tool: undoing.name, effect, binding });
      await checkStillExposed(services, call, undoing, principal);
      return { tool: undoing, principal };
    },
    read: (undoing, principal) => reading(services, proposal.arguments, call.client)(undoing, principal),
  };
  const log = new CheckLog();
  return processCall(services, { call, log, candidate: () => checkProposal(services, log, source) });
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
export async function compensate(services: PipelineServices, original: Call, tool: RegisteredTool): Promise<Call> {
  const { ledger } = services;
  const { compensation } = original;
  if (compensation?.state !== "open") {
    // The success of an undo that was written off may have come late.
    const undo = compensation?.state === "failed" ? await ledger.finalOf(compensation.callId) : undefined;
    const step =
      compensation && undo?.state === "succeeded" ? closingStep(compensation, undo) : { set: { dueAt: undefined } };
    return (await ledger.commit(original, step)) ?? original;
  }
  const made = (await ledger.get(compensation.callId)) ?? (await proposeUndo(services, original, compensation, tool));
  // Read again, since `made` may be an ending that the store has not taken yet.
  const undo = await ledger.final((await ledger.get(made.id)) ?? made);
  const stored = isOpen(undo.state)
    ? await ledger.commit(original, {
        set: { dueAt: undefined },
        others: [[undo, wakeStep(undo, { kind: "call", id: original.id })]],
      })
    : await ledger.commit(original, closingStep(compensation, undo));
  return stored ?? original;
}
