import { plainError } from "../access/views.ts";
import { Admission, type Plan } from "../checks/admission.ts";
import type { Candidate } from "../checks/candidate.ts";
import type { Move, Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { type Refusal, refuse, StoreError } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { counting } from "../rules/rate.ts";
import { keepTrying } from "../scheduling/persist.ts";
import type { Release } from "../scheduling/semaphore.ts";
import { cancelledByCaller } from "../scheduling/slots.ts";
import type { Services } from "../services.ts";
import { asRefusal, type Trail } from "../tools/guard.ts";
import { attempt } from "./attempt.ts";
import type { Launch } from "./dispatch.ts";
import { type Caller, twinOf } from "./origin.ts";

export interface Request {
  /** Not stored yet, or stored and queued. */
  call: Call;
  candidate: Candidate;
  trail: Trail;
  caller?: Caller;
  /** For an edit: the held call and the step that ends it, in the same commit. A refusal is then thrown, not stored. */
  replaces?: Move;
}

const mostRaces = 1000;

/** A commit that failed may have landed. Its caller was told that nothing will run, so that is made true. */
function withdrawLater(services: Services, id: string, attempts: number): void {
  keepTrying(services, async () => {
    const landed = await services.ledger.get(id);
    if (!landed) return;
    const error = plainError(
      id,
      "UNAVAILABLE",
      "The store failed while this call was being recorded. It was not sent.",
      true,
    );
    await services.ledger.update(landed, (call) => {
      // Only the attempt of that very commit is known not to have been sent.
      if (!isOpen(call.state) || call.attempts.length > attempts) return undefined;
      const state = call.attempts.length > 0 ? "failed" : "cancelled";
      return { event: state, details: { error }, set: { state, error } };
    });
  });
}

async function commit(services: Services, request: Request, call: Call, plan: Plan): Promise<Call | undefined> {
  const { replaces, caller, candidate } = request;
  const others = [...(plan.others ?? []), ...(replaces ? [replaces] : [])];
  const store = async (step: Step): Promise<Call | undefined> => {
    try {
      return await (caller?.journal ?? services.ledger).commit([call, step], ...others);
    } catch (error) {
      if (caller && call.version === 0 && isOpen(step.set.state ?? call.state)) {
        withdrawLater(services, call.id, step.set.attempts?.length ?? 0);
      }
      throw error;
    }
  };
  // The replacement also answers for the original's proposal, so that the model cannot undo the edit by repeating it.
  const inherited = replaces?.[0].intents ?? [];
  const intents = [...new Set([...(plan.step.set.intents ?? []), ...inherited])];
  const step = replaces ? { ...plan.step, set: { ...plan.step.set, intents } } : plan.step;
  const { rateLimit } = candidate.tool.definition;
  if (!plan.counts || !rateLimit) return store(step);
  request.trail.begin("rate");
  return counting(services, call, rateLimit, (count) => store({ ...step, writes: [...(step.writes ?? []), count] }));
}

/** Proposals for one resource take turns in this process. They would be safe without, but would keep losing races. */
async function lockResource(
  { locks, limits }: Services,
  admission: Admission,
  signal?: AbortSignal,
): Promise<Release | undefined> {
  const { resource, tool } = admission.candidate;
  if (!resource || !tool.isChange) return undefined;
  if (locks.queued(resource.claim) >= limits.queuedCalls) {
    throw refuse("UNAVAILABLE", `${limits.queuedCalls} calls already wait for this record (limits.queuedCalls).`);
  }
  if (locks.isBusy(resource.claim)) await admission.lookAtClaims();
  const unlock = await locks.acquire(resource.claim, 1, signal);
  if (!unlock) throw cancelledByCaller();
  return unlock;
}

async function decide(
  services: Services,
  request: Request,
  admission: Admission,
): Promise<{ call: Call; launch?: Launch }> {
  const { trail, caller, replaces } = request;
  let unlock: Release | undefined;
  try {
    for (let races = 0; races < mostRaces; races++) {
      const { call } = admission;
      try {
        unlock ??= await lockResource(services, admission, caller?.signal);
        const plan = await admission.plan();
        const stored = await commit(services, request, call, plan);
        if (stored) return { call: stored, launch: plan.launch };
      } catch (error) {
        const refusal = asRefusal(error);
        // "Already submitted" may be the work of an identical call that began after the claims were read.
        if (await admission.wasOvertaken()) continue;
        if (replaces) throw refusal;
        const denial = trail.denial(services, call, refusal);
        const { arguments: args, input } = admission.draft();
        const stored = await commit(services, request, call, {
          step: { ...denial, set: { arguments: args, input, ...denial.set } },
        });
        if (stored) return { call: stored };
      }
      const current = call.version === 0 ? await twinOf(services, call) : await services.ledger.get(call.id);
      if (replaces && (await services.ledger.get(replaces[0].id))?.version !== replaces[0].version) {
        throw refuse("CONFLICT", "The call changed while it was being edited.", { retryable: true });
      }
      if (current && (call.version === 0 || current.state !== "checking")) return { call: current };
      admission.call = current ?? call;
    }
  } finally {
    unlock?.();
  }
  throw new StoreError(`Call ${request.call.id} lost ${mostRaces} races in a row.`);
}

/** Takes a valid proposal through the remaining checks, stores it, and makes its first attempt if nothing holds it up. */
export async function admit(services: Services, request: Request): Promise<Call> {
  const admission = new Admission(services, request.call, request.candidate, request.trail, request.caller);
  try {
    const { call, launch } = await decide(services, request, admission);
    return launch ? await attempt(services, call, launch, request.caller) : call;
  } finally {
    admission.release();
  }
}

/** Stores a proposal that was refused before it could be admitted. */
export async function deny(
  services: Services,
  call: Call,
  trail: Trail,
  refusal: Refusal,
  caller?: Caller,
): Promise<Call> {
  const stored = await (caller?.journal ?? services.ledger).commit([call, trail.denial(services, call, refusal)]);
  return stored ?? (await twinOf(services, call)) ?? call;
}
