import { afterStep, type Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { refuse, StoreError } from "../model/errors.ts";
import { say } from "../model/text/phrase.ts";
import { counting } from "../rules/rate.ts";
import { Admission } from "./admission.ts";
import { attempt, attemptRead } from "./attempt.ts";
import { storedInPlaceOf } from "./new-call.ts";
import type { Plan, Request } from "./request.ts";
import { Resumption } from "./resume.ts";
import type { PipelineServices } from "./services.ts";
import { settle } from "./settle.ts";
import { commitFailed } from "./unclear-commit.ts";

const mostRaces = 1000;

/**
 * A call's whole path: check, commit, attempt, settle. Every way in comes through here, and a call that has waited
 * comes through again. It gives the call as it then stands, which may be held, queued or in doubt.
 */
export async function processCall(services: PipelineServices, request: Request): Promise<Call> {
  const { caller } = request;
  const planner = request.call.state === "ready" ? new Resumption(services, request) : new Admission(services, request);
  try {
    for (let { call } = request, races = 0; races < mostRaces; races++) {
      const plan = await planner.plan(call);
      if (plan.read) plan.step = await attemptRead(services, afterStep(call, plan.step), plan.step, plan.read, caller);

      const stored = await commit(services, request, call, plan);
      if (!stored) {
        const current = await afterLostRace(services, request, call);
        // A call that has not moved itself lost on something that it shares, such as a budget or a grant.
        const isTakenOver = current && current.version !== call.version && current.state !== "checking";
        if (current && (call.version === 0 || isTakenOver)) return current;
        call = current ?? call;
        continue;
      }
      planner.committed();
      if (!plan.launch) return stored;

      const attempted = await attempt(services, stored, plan.launch, caller);
      return await settle(services, attempted, caller);
    }
  } finally {
    planner.release();
  }
  throw new StoreError(`Call ${request.call.id} lost ${mostRaces} races in a row.`);
}

/** Undefined if something that the plan was decided on has moved. */
async function commit(services: PipelineServices, request: Request, call: Call, plan: Plan): Promise<Call | undefined> {
  const { replaces, caller } = request;
  const planned = replaces ? { ...plan.step, others: [replaces, ...(plan.step.others ?? [])] } : plan.step;
  const store = async (step: Step): Promise<Call | undefined> => {
    try {
      return await (caller?.journal ?? services.ledger).commit(call, step);
    } catch (error) {
      throw caller && call.version === 0 ? commitFailed(services, call, step, error) : error;
    }
  };
  if (!plan.rateLimit) return store(planned);
  return counting(services, call, plan.rateLimit, (count) =>
    store({ ...planned, writes: [...(planned.writes ?? []), count] }),
  );
}

/** What the store now has in the call's place, if anything. */
async function afterLostRace(
  { ledger }: PipelineServices,
  { replaces }: Request,
  call: Call,
): Promise<Call | undefined> {
  if (replaces && (await ledger.get(replaces[0].id))?.version !== replaces[0].version) {
    throw refuse("CONFLICT", say("changed_during_edit"), { retryable: true });
  }
  return call.version === 0 ? storedInPlaceOf(ledger, call) : ledger.get(call.id);
}
