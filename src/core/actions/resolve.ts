import { type Asker, operates, type Person } from "../access/person.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Decision, Resolution } from "../model/api.ts";
import { type Call, hasTargetsResult, isChange, isUnsent } from "../model/call.ts";
import { plainError, refuse } from "../model/errors.ts";
import { say } from "../model/text/phrase.ts";
import { checkUndoWorksFrom, compensationStep } from "../pipeline/compensate.ts";
import { takingClaims } from "../pipeline/late-success.ts";
import { isOlderThanProcess } from "../pipeline/restored.ts";
import { reportedResultOf, successStep } from "../pipeline/results.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { charge } from "../pipeline/uncharged.ts";
import { cleanReason, deciding } from "./deciding.ts";

const actions: readonly Resolution["action"][] = ["applied", "absent", "resend", "compensate", "dismiss"];

function checkUnknown(call: Call): void {
  if (call.state !== "unknown") throw refuse("CONFLICT", say("not_unknown", { state: call.state }));
}

/** A result that would be withheld is refused, so that the operator can put it right. */
async function appliedStep(services: PipelineServices, call: Call, output: unknown): Promise<Step> {
  const result = await reportedResultOf(services, call, output);
  if (output !== undefined && result.withheld !== undefined) {
    throw refuse("INVALID_ARGUMENT", say("unusable_result", { why: result.withheld }));
  }
  return successStep(services, call, result, {});
}

/** A restored store may have a change as waiting that has since run. Its approval, if it has one, stays as it was. */
async function appliedUnsentStep(
  services: PipelineServices,
  person: Person,
  call: Call,
  output: unknown,
): Promise<Step> {
  // What follows a success would go ahead with no approver asked. Someone with the store could approve it anyway.
  if (!person.operator && !isOlderThanProcess(services, call)) throw refuse("CONFLICT", say("not_from_backup"));
  const applied = await appliedStep(services, call, output);
  const uncharged = call.attempts.length === 0 && ({ uncharged: true, dueAt: services.clock.now() } as const);
  const step = { ...applied, set: { appliedBy: person.name, unreported: true as const, ...uncharged } };
  // A queued call has not taken its business key yet.
  return takingClaims(services.ledger, call, call.keys ?? [], step);
}

/** Puts another result in the place of one that was reported or lost, for an undo that could not work from it. */
async function restatedStep(services: PipelineServices, call: Call, output: unknown): Promise<Step> {
  if (hasTargetsResult(call)) throw refuse("CONFLICT", say("has_own_result"));
  const step = await appliedStep(services, call, output);
  for (const write of step.writes ?? []) {
    if (write.type !== "record" || write.record.id !== call.id) continue;
    write.record.version += (await services.ledger.store.record(write.record.kind, call.id))?.version ?? 0;
  }
  return step;
}

/** A process without the tool cannot tell, and leaves it to the one that makes the compensating call. */
export function checkUndoable({ registry }: PipelineServices, call: Call): void {
  const tool = registry.of(call);
  if (call.effect === "read" || (tool && !tool.definition.undo))
    throw refuse("CONFLICT", say("no_undo", { tool: call.tool }));
  // Nothing shows what it did, or that anyone approved it.
  if (call.appliedBy !== undefined) throw refuse("CONFLICT", say("never_sent_here"));
  if (call.erased) throw refuse("CONFLICT", say("arguments_erased"));
}

async function stepFor(services: PipelineServices, person: Person, call: Call, resolution: Resolution): Promise<Step> {
  switch (resolution.action) {
    case "applied":
      if (isUnsent(call) && isChange(call)) return appliedUnsentStep(services, person, call, resolution.output);
      // One that waits to be sent again is still in doubt.
      if (!call.doubt || call.state !== "ready") checkUnknown(call);
      return appliedStep(services, call, resolution.output);
    case "absent": {
      checkUnknown(call);
      const error = plainError(call.id, "UNAVAILABLE", say("found_absent"), true);
      return { to: { state: "failed", error } };
    }
    case "resend": {
      checkUnknown(call);
      if (call.handedTo) throw refuse("CONFLICT", say("workflow_did_it"));
      const { since = services.clock.now(), asks = 0, lastAnswer } = call.doubt ?? {};
      const doubt = { since, asks, lastAnswer, resend: "operator" } as const;
      return { to: { state: "ready", doubt }, set: { dueAt: services.clock.now(), attention: undefined } };
    }
    case "compensate": {
      checkUndoable(services, call);
      if (call.compensation && call.compensation.state !== "failed") {
        throw refuse("CONFLICT", say(call.compensation.state === "open" ? "undo_under_way" : "undo_done"));
      }
      const { output } = resolution;
      let applied: Step | undefined;
      if (call.state !== "succeeded") {
        checkUnknown(call);
        applied = await appliedStep(services, call, output);
      } else if (output !== undefined) applied = await restatedStep(services, call, output);
      if (applied) await checkUndoWorksFrom(services, call, output ?? null);
      const { set, details } = compensationStep(services, person.name, true);
      return {
        ...applied,
        set: { ...applied?.set, ...set },
        details: { ...applied?.details, callId: details?.callId },
      };
    }
    case "dismiss":
      if (call.attention === undefined || call.attention === "unknown") {
        throw refuse("CONFLICT", say("not_dismissable"));
      }
      return { set: { attention: undefined } };
  }
}

export function resolve(
  services: PipelineServices,
  asker: Asker,
  id: string,
  resolution: Resolution,
): Promise<Decision> {
  return deciding(services, asker, id, async (person, known) => {
    if (!operates(services, person, known)) throw refuse("FORBIDDEN", say("not_yours_to_resolve"));
    if (!actions.includes(resolution?.action))
      throw refuse("INVALID_ARGUMENT", `action must be one of ${actions.join(", ")}.`);
    const decided = {
      by: person.name,
      operator: person.operator,
      answer: resolution.action,
      reason: cleanReason(resolution.reason),
    };
    const resolved = await services.ledger.update(known, async (call) => {
      // The operator judged the attempts that they saw.
      if (call.attempts.length !== (resolution.attempts ?? known.attempts.length))
        throw refuse("CONFLICT", say("sent_again"));
      const step = await stepFor(services, person, call, resolution);
      return { ...step, event: "resolved", details: { ...step.details, ...decided } };
    });
    if (resolved.uncharged) await charge(services, resolved).catch(services.report);
    return {};
  });
}
