import { type Move, type Step, wakeStep } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { canonicalJson } from "../model/digest.ts";
import { type ErrorCode, isRefusal, passingCodes, refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import type { Claim } from "../model/store.ts";
import { readStep, startStep } from "../pipeline/attempt.ts";
import { type Launch, launchOf } from "../pipeline/dispatch.ts";
import type { Caller } from "../pipeline/origin.ts";
import { issueApproval } from "../rules/approvals/credential.ts";
import { type Hold, holdFor } from "../rules/approvals/hold.ts";
import { claimsWanted, sameHolders, takeClaims } from "../rules/claims.ts";
import { isStuck, openForerunner, type Standing, standingOf } from "../rules/queue.ts";
import { chargeRead, countCall } from "../rules/rate.ts";
import { answeredAmong, findRepeat, type Repeat, repeatAfterAll } from "../rules/repeats.ts";
import type { Release } from "../scheduling/semaphore.ts";
import { cancelledByCaller } from "../scheduling/slots.ts";
import type { Services } from "../services.ts";
import type { Trail } from "../tools/guard.ts";
import { askPolicy, authorise, checkState, keptTarget, type PolicyTerms } from "./authorise.ts";
import { type Candidate, candidateOf, intentsOf, isCallerKey } from "./candidate.ts";

/** What to commit for a proposal. It holds only if nothing that it was decided on has moved. */
export interface Plan {
  step: Step;
  others?: Move[];
  /** Given when the step records an attempt, which is then to be made. */
  launch?: Launch;
  /** Whether the commit must count the call against its tool's rate limit. */
  counts?: boolean;
}

const mostAmendments = 4;
const faults: readonly ErrorCode[] = [...passingCodes, "INTERNAL"];

/** Decides what becomes of a valid proposal. It stores no call, so it can decide again after a lost race. */
export class Admission {
  /** Not stored yet, or stored and queued. */
  call: Call;
  candidate: Candidate;
  readonly #services: Services;
  readonly #trail: Trail;
  readonly #caller: Caller | undefined;
  /** Those of the proposal and of each amendment, so that a repeat of any of them finds the call. */
  readonly #intents = new Set<string>();
  #amendments = 0;
  #wanted: string[] = [];
  #claims: Claim[] = [];
  #answered: ReadonlySet<string> | undefined;
  #releaseSlot: Release | undefined;

  constructor(services: Services, call: Call, candidate: Candidate, trail: Trail, caller?: Caller) {
    this.#services = services;
    this.call = call;
    this.candidate = candidate;
    this.#trail = trail;
    this.#caller = caller;
    for (const intent of call.intents ?? []) this.#intents.add(intent);
  }

  /** Throws the refusal of the first check that fails. */
  async plan(): Promise<Plan> {
    const [services, trail, { candidate }] = [this.#services, this.#trail, this];
    const draft = this.draft();
    let repeat: Repeat = candidate.tool.isChange ? await this.#findRepeat(draft) : { kind: "new" };
    const standing = repeat.kind === "join" || repeat.kind === "conflict" ? undefined : await this.#standing(draft);
    draft.place = standing?.place;
    if (repeat.kind === "new") draft.mayRepeat ??= repeat.mayRepeat;
    if (standing?.behind && draft.edit) {
      // Queued, it would end the held call before it had passed any check.
      throw refuse("CONFLICT", "Another change to that record is unresolved.", { retryable: true });
    }
    if (standing?.behind && standing.stuckOn !== "other") return this.#queue(draft, standing.behind);
    if (draft.mayRepeat) repeat = (await repeatAfterAll(services, draft)) ?? repeat;
    if (repeat.kind === "join") return this.#replay(draft, repeat.call);

    const { target, terms } = await this.#authorise(draft);
    if (await this.#amend(terms)) return this.plan();

    trail.begin("key");
    if (repeat.kind === "conflict") throw repeat.refusal;
    if (standing?.stuckOn === "other") {
      throw refuse("CONFLICT", "Another person's change to this record is unresolved.", { retryable: true });
    }

    trail.begin("state");
    await checkState(services, draft, candidate, target);
    trail.begin("rate");
    const { rateLimit } = candidate.tool.definition;
    if (rateLimit && candidate.tool.isChange) await countCall(services, draft, rateLimit);
    else if (rateLimit) await chargeRead(services, draft, rateLimit);

    trail.begin("approval");
    const hold = await holdFor(services, draft, candidate, target, terms, repeat);
    const waits = hold.requirements.length > 0 || terms.notBefore !== undefined;
    if (!candidate.tool.isChange) {
      if (!waits) return this.#read(draft, target);
      // A read that waits is joined like a change, or each repeat of it would ask a person again.
      repeat = await this.#findRepeat(draft);
      if (repeat.kind === "join") return this.#join(draft, repeat.call);
    }
    Object.assign(draft, {
      target: keptTarget(candidate.tool, target),
      provenance: candidate.provenance,
      notBefore: terms.notBefore,
    });
    const plan = waits ? await this.#wait(draft, target, hold) : await this.#start(draft, target);
    if (this.#caller?.signal?.aborted) throw cancelledByCaller();
    plan.step = {
      ...plan.step,
      set: { ...draft, ...plan.step.set },
      writes: takeClaims(draft, this.#wanted, this.#claims),
    };
    // Touching the calls that an operator's action passes keeps any of them from starting on an older look at the queue.
    plan.others = standing?.passes.map((other) => [other, { set: {} }]);
    plan.counts = rateLimit !== undefined && candidate.tool.isChange;
    return plan;
  }

  /** The call with the candidate's arguments, keys and resource. */
  draft(): Call {
    const { call, candidate } = this;
    const draft = { ...call, arguments: candidate.arguments, input: candidate.inputJson };
    if (!candidate.tool.isChange) return draft;
    const keys = [...(call.keys?.filter(isCallerKey) ?? []), ...(candidate.businessKey ? [candidate.businessKey] : [])];
    draft.keys = keys.length > 0 ? keys : undefined;
    draft.resource = candidate.resource?.claim;
    if (call.resource !== undefined && call.resource !== draft.resource) draft.place = undefined;
    return draft;
  }

  /** Whether another call has taken one of its claims since the last plan, which may then have judged a stale target. */
  async wasOvertaken(): Promise<boolean> {
    return this.#wanted.length > 0 && !sameHolders(this.#claims, await this.#services.store.claims(this.#wanted));
  }

  /** Notes which identical calls had been answered when this one arrived, before it waits for anything. */
  async lookAtClaims(draft = this.draft()): Promise<void> {
    for (const intent of intentsOf(draft.owner, this.candidate)) this.#intents.add(intent);
    draft.intents = [...this.#intents];
    this.#wanted = claimsWanted(draft, this.call);
    this.#claims = await this.#services.store.claims(this.#wanted);
    this.#answered ??= await answeredAmong(this.#services, this.#claims, draft.createdAt);
  }

  release(): void {
    this.#releaseSlot?.();
    this.#releaseSlot = undefined;
  }

  async #findRepeat(draft: Call): Promise<Repeat> {
    this.#trail.begin();
    await this.lookAtClaims(draft);
    // An amendment has claims of its own, which the first look did not cover.
    const answered =
      this.#amendments > 0 ? await answeredAmong(this.#services, this.#claims, draft.createdAt) : this.#answered;
    const { replayWindowMs } = this.#caller ?? {};
    return findRepeat(this.#services, {
      call: draft,
      claims: this.#claims,
      answered: answered ?? new Set(),
      replayWindowMs,
    });
  }

  async #authorise(draft: Call, removed?: Call["target"]): Promise<{ target: unknown; terms: PolicyTerms }> {
    const [services, { candidate }] = [this.#services, this];
    this.#trail.begin("authorisation");
    this.#releaseSlot ??= await services.slots.acquire(candidate.tool, this.#caller?.signal);
    const target = await authorise(services, candidate, removed);
    return { target, terms: await askPolicy(services, draft, candidate, target, "admit", this.#trail) };
  }

  async #replay(draft: Call, earlier: Call): Promise<Plan> {
    // A queued call has no result to give away, and its target may not exist yet.
    if (earlier.state === "checking") return this.#join(draft, earlier);
    try {
      await this.#authorise(draft, earlier.attempts.length > 0 ? earlier.target : undefined);
    } catch (error) {
      // A check that could not be made must not read as "nothing happened, try another way".
      if (!isRefusal(error) || !faults.includes(error.code)) throw error;
      if (!isStuck(earlier)) {
        const { code, message, retryable, cause } = error;
        const state = isOpen(earlier.state) ? "is under way" : `has already ${earlier.error ? "ended" : "succeeded"}`;
        throw refuse(code, `${message} An identical call ${state}.`, { retryable, cause });
      }
    }
    this.#trail.begin("key");
    return this.#join(draft, earlier);
  }

  async #standing(draft: Call): Promise<Standing | undefined> {
    const forerunner = await openForerunner(this.#services, draft);
    if (!draft.resource) return undefined;
    const isUntouched = draft.place === undefined && !this.#claims.some(({ name }) => name === draft.resource);
    const standing: Standing = isUntouched ? { place: "1", passes: [] } : await standingOf(this.#services, draft);
    return { ...standing, behind: standing.behind ?? forerunner };
  }

  async #amend({ amended }: PolicyTerms): Promise<boolean> {
    if (!amended) return false;
    const { tool, principal, arguments: before } = this.candidate;
    const candidate = await candidateOf(this.#services, tool, principal, amended, this.#trail);
    if (canonicalJson(candidate.arguments) === canonicalJson(before)) return false;
    if (++this.#amendments > mostAmendments) {
      throw refuse("INTERNAL", `The host's policy amended this call more than ${mostAmendments} times.`);
    }
    this.candidate = candidate;
    return true;
  }

  /** Its business key is left until it has been authorised. */
  #queue(draft: Call, behind: Call): Plan {
    const { clock, leaseMs } = this.#services;
    const names = this.#wanted.filter((name) => name !== this.candidate.businessKey);
    const step: Step = {
      event: this.call.version === 0 ? "queued" : undefined,
      details: { ...this.#trail.details(), callId: behind.id },
      set: { ...draft, provenance: this.candidate.provenance, dueAt: clock.now() + leaseMs, unreported: true },
      writes: takeClaims(draft, names, this.#claims),
    };
    return { step, others: [[behind, wakeStep(behind, { kind: "call", id: draft.id })]] };
  }

  #join(draft: Call, earlier: Call): Plan {
    // The held call would end with that one's outcome, which its approvers never saw.
    if (draft.edit) throw refuse("CONFLICT", "With this edit, the call would repeat another. Reject it instead.");
    const isFree = (name: string): boolean => isCallerKey(name) && !this.#claims.some((claim) => claim.name === name);
    const unreported = isOpen(earlier.state) ? true : draft.unreported;
    const step: Step = {
      event: "repeated",
      details: { ...this.#trail.details(), callId: earlier.id },
      set: { ...draft, state: "repeated", repeatOf: earlier.id, unreported, dueAt: undefined },
      writes: takeClaims(draft, this.#wanted.filter(isFree), []),
    };
    return { step };
  }

  async #read(draft: Call, target: unknown): Promise<Plan> {
    const launch = await launchOf(this.#services, draft, this.candidate, target);
    const step = await readStep(this.#services, draft, launch, this.#caller);
    return {
      step: { ...step, set: { ...draft, ...step.set }, details: { ...this.#trail.details(), ...step.details } },
    };
  }

  async #wait(draft: Call, target: unknown, hold: Hold): Promise<Plan> {
    if (hold.requirements.length === 0) {
      const set = { state: "ready", dueAt: draft.notBefore, unreported: true } as const;
      return { step: { event: "deferred", details: this.#trail.details(), set } };
    }
    const approval = await issueApproval(this.#services, draft, this.candidate, target, hold);
    const { provenance } = this.candidate;
    const set = { state: "held", approval, provenance, dueAt: approval.expiresAt, unreported: true } as const;
    return { step: { event: "held", details: { ...this.#trail.details(), digest: approval.digest }, set } };
  }

  async #start(draft: Call, target: unknown): Promise<Plan> {
    this.#trail.begin();
    const launch = await launchOf(this.#services, draft, this.candidate, target);
    return { step: startStep(this.#services, draft, this.#trail.details()), launch };
  }
}
