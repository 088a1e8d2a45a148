import type { AccessServices } from "../access/identity.ts";
import { checkStillExposed, requesterOf } from "../access/identity.ts";
import { approvalsOf } from "../access/signers.ts";
import { loadTarget } from "../checks/authorise.ts";
import { CheckLog } from "../checks/check-log.ts";
import type { ProposalSource } from "../checks/sequence.ts";
import {
  checkCall,
  checkProposal,
  type Occasion,
  type Passed,
  type Standing,
  type TargetCheck,
} from "../checks/sequence.ts";
import { type Move, type Step, wakeStep } from "../ledger/ledger.ts";
import { attemptsThatMayHaveLanded, type Call } from "../model/call.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { Note } from "../model/outcome.ts";
import { say } from "../model/text/phrase.ts";
import { type Clearance, clearanceFor, cleared, isSignedFor, isStale } from "../rules/approvals/clearance.ts";
import { checkSigned, checkSigners, checkTargetUnchanged, expiryStep, hasExpired } from "../rules/approvals/recheck.ts";
import { needsMoreApproval } from "../rules/approvals/requirements.ts";
import { isOverBudget } from "../rules/budgets/charges.ts";
import { checkGrantsLast } from "../rules/grants/use.ts";
import { emptyQueue, queuePositionOf } from "../rules/queue.ts";
import { sentAfterFor } from "../rules/repeats.ts";
import { doubtNote, doubtsAbout, unshownDoubts } from "../rules/rewording.ts";
import { backoffMs } from "../scheduling/backoff.ts";
import type { Release } from "../scheduling/semaphore.ts";
import { type Candidate, restoreCandidate } from "../tools/candidate.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { keptTarget } from "../tools/target.ts";
import { holdStep, startStep } from "./attempt.ts";
import { launchOf } from "./dispatch.ts";
import { doubtStep } from "./doubt.ts";
import { expiryOf, landedStep, pausedStep } from "./paused.ts";
import { hasSucceeded } from "./precedents.ts";
import type { Caller, Plan, Planner, Request } from "./request.ts";
import { isConditional, isDuplicate, remembersKey, targetAsItWas } from "./resend.ts";
import { restoredStep } from "./restored.ts";
import type { PipelineServices } from "./services.ts";

const mostPostponements = 5;

/** A stored call as a proposal, with its requester as they are now. */
export function storedSource(services: AccessServices, call: Call, tool: RegisteredTool): ProposalSource {
  return {
    async tool() {
      const principal = await requesterOf(services, call);
      await checkStillExposed(services, call, tool, principal);
      return { tool, principal };
    },
    read: (_, principal) => restoreCandidate(services, call, tool, principal),
  };
}

/** The request for a stored call that has waited. It is checked from the start. */
export function requestAgain(services: PipelineServices, call: Call, tool: RegisteredTool, caller?: Caller): Request {
  const log = new CheckLog();
  const candidate = async (): Promise<Candidate> => {
    log.begin("approval");
    checkSigned(services, call, tool);
    return checkProposal(services, log, storedSource(services, call, tool));
  };
  return { call, log, caller, candidate };
}

/** Plans the next attempt of a ready call: an approved or deferred one, a retry or a resend. */
export class Resumption implements Planner, Occasion {
  readonly phase = "execute";
  readonly call: Call;
  readonly #services: PipelineServices;
  readonly #request: Request;
  #isDuplicate = false;
  #skipsState = false;
  #questions: Note[] = [];
  #expiresAt: number | undefined;
  #releaseSlot: Release | undefined;

  constructor(services: PipelineServices, request: Request) {
    this.#services = services;
    this.#request = request;
    this.call = request.call;
  }

  async plan(): Promise<Plan> {
    try {
      return await this.#plan();
    } catch (error) {
      return { step: this.#refusalStep(asRefusal(error)) };
    }
  }

  committed(): void {}

  release(): void {
    this.#releaseSlot?.();
  }

  async standing(candidate: Candidate): Promise<Standing> {
    const { ledger, clock } = this.#services;
    const doubts = this.call.attempts.length === 0 ? await doubtsAbout(ledger, this.call, candidate, clock.now()) : [];
    this.#questions = unshownDoubts(this.call, doubts).map(doubtNote);
    return { kind: "free", questions: this.#questions, notes: [] };
  }

  /** The first request may have removed the target. A duplicate then goes by the target as it was, if no check needs it. */
  target(candidate: Candidate): Promise<unknown> {
    const needsState = !this.#skipsState && (candidate.tool.definition.check || this.call.approval);
    return loadTarget(this.#services, candidate, this.#isDuplicate && !needsState ? this.call.target : undefined);
  }

  hasSucceeded(tool: string): Promise<boolean> {
    return hasSucceeded(this.#services, this.call.stream, tool);
  }

  /** It was counted when it was admitted. */
  async checkRate(): Promise<void> {}

  async make<Value>(check: TargetCheck, run: () => Promise<Value>): Promise<Value | undefined> {
    return check === "check" && this.#skipsState ? undefined : run();
  }

  async #plan(): Promise<Plan> {
    const [services, { call }] = [this.#services, this];
    const { clock, leaseMs, slots, registry } = services;
    if (clock.now() < (call.notBefore ?? 0)) return { step: { set: { dueAt: call.notBefore } } };
    const tool = registry.of(call);
    if (!tool) throw refuse("UNAVAILABLE", say("tool_removed", { tool: call.tool }));
    const pause = await services.pauses.stopping(call, tool);
    if (pause) return { step: (await landedStep(services, call, tool)) ?? pausedStep(services, call, pause) };
    this.#expiresAt = await expiryOf(services, call);
    this.#releaseSlot ??= await slots.acquire(call, tool.definition.concurrency);
    const { behind, passes } = call.resource ? await queuePositionOf(services, call) : emptyQueue;
    if (behind) {
      const wake: Move = [behind, wakeStep(behind, { kind: "call", id: call.id })];
      return { step: { set: { dueAt: clock.now() + leaseMs, pausedBy: undefined }, others: [wake] } };
    }
    const restored = await restoredStep(services, call, tool);
    if (restored) return { step: restored };

    this.#isDuplicate = isDuplicate(tool.definition, call, clock.now());
    this.#skipsState = this.#isDuplicate && isConditional(tool.definition);
    const passed = (await checkCall(services, this.#request.log, this, await this.#request.candidate())) as Passed;
    const plan = await this.#waitOrStart(passed);
    if (plan.launch) plan.step.others = passes.map((other) => [other, {}]);
    return plan;
  }

  async #waitOrStart(passed: Passed): Promise<Plan> {
    const [services, { call }, { log }] = [this.#services, this, this.#request];
    const { candidate, terms } = passed;
    const { notBefore } = terms;
    if (notBefore !== undefined) {
      return {
        step: { event: "deferred", details: log.details(), set: { notBefore, dueAt: notBefore, pausedBy: undefined } },
      };
    }
    if (!this.#skipsState) await checkTargetUnchanged(services, call, candidate, passed.target);
    if (this.#questions.length > 0) return { step: await this.#askAgain(passed) };
    const clearance = await this.#clear(passed);
    if (clearance && clearance.hold.asks.length > 0) {
      const earlier = call.approval && { approval: call.approval, endsAt: this.#expiresAt ?? call.approval.expiresAt };
      return { step: await holdStep(services, call, passed, clearance, log.details(), earlier) };
    }
    log.begin();
    const target = this.#isDuplicate ? targetAsItWas(call, passed.target) : passed.target;
    const launch = await launchOf(services, call, candidate, target);
    const sentAfter = await sentAfterFor(services.ledger, call);

    // The checks take time, so what depends on the time comes last.
    const pause = await services.pauses.stopping(call, candidate.tool);
    if (pause) return { step: pausedStep(services, call, pause) };
    const expiresAt = await expiryOf(services, call);
    const now = services.clock.now();
    if (hasExpired(call, now, expiresAt)) return { step: expiryStep(call) };
    if (clearance && isStale(clearance, now)) return this.#waitOrStart(passed);
    if (call.doubt?.resend === "idempotent" && !remembersKey(candidate.tool.definition, call, now)) {
      throw refuse("CONFLICT", say("key_too_old"));
    }
    const start = startStep(services, call, candidate.tool, log.details());
    const step = clearance ? cleared(start, clearance) : start;
    return { step: { ...step, set: { ...step.set, sentAfter, target: keptTarget(candidate.tool, target) } }, launch };
  }

  /** A doubt that the signers were not shown voids their signatures: all of them are asked again, and told of it. */
  async #askAgain(passed: Passed): Promise<Step> {
    const [services, { call }] = [this.#services, this];
    const asks = [...approvalsOf(call).map(({ requirements }) => ({ requirements })), ...passed.hold.asks];
    const notes = [...(call.approval?.preview.notes.filter(({ kind }) => kind !== "budget") ?? []), ...this.#questions];
    const clearance = await clearanceFor(services, { ...call, approval: undefined } as Call, {
      ...passed,
      hold: { asks, notes },
    });
    return holdStep(services, call, passed, clearance, this.#request.log.details());
  }

  /**
   * Refuses unless the call's signatures and grants still answer all that its rules ask. A first attempt also meets the
   * budgets, and is held again for one that it no longer fits or for a grant that has ended.
   */
  async #clear(passed: Passed): Promise<Clearance | undefined> {
    const [services, { call }] = [this.#services, this];
    const clearance = call.attempts.length === 0 ? await clearanceFor(services, call, passed) : undefined;
    const unsigned = clearance?.unsigned ?? passed.hold.asks.filter((ask) => !isSignedFor(call, ask));
    if (!unsigned.every(({ ownHold }) => ownHold && call.grants)) throw needsMoreApproval();
    if (!clearance) await checkGrantsLast(services, call, passed.candidate.tool, unsigned);
    await checkSigners(services, call);
    return clearance;
  }

  /** A passing fault puts the attempt off. Any other refusal ends the call, unless an earlier attempt is in doubt. */
  #refusalStep(refusal: Refusal): Step {
    const [services, { call }] = [this.#services, this];
    const now = services.clock.now();
    const postponed = (call.postponed ?? 0) + 1;
    // Rather than waste what people have signed, it waits for as long as their approval lasts.
    const patientUntil =
      attemptsThatMayHaveLanded(call).length === 0 ? (this.#expiresAt ?? call.approval?.expiresAt ?? 0) : 0;
    const error = errorFor(services, call.id, refusal);
    if (refusal.retryable && !isOverBudget(refusal) && (postponed <= mostPostponements || now < patientUntil)) {
      const delayMs = Math.max(refusal.retryAfterMs ?? 0, backoffMs(postponed, 200, 60_000, services.random));
      const dueAt = now < patientUntil ? Math.min(now + delayMs, patientUntil) : now + delayMs;
      const event = postponed <= mostPostponements ? "retrying" : undefined;
      return { event, details: { error }, set: { postponed, dueAt, pausedBy: undefined, connect: error.connect } };
    }
    const denial = this.#request.log.denial(refusal, error);
    return call.doubt ? doubtStep(services, call, { details: denial.details }, error) : denial;
  }
}
