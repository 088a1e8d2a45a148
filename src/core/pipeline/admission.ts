import { loadTarget } from "../checks/authorise.ts";
import { checkCall, type Occasion, type Passed, type Standing } from "../checks/sequence.ts";
import { isCallerKey } from "../ledger/claims.ts";
import { type Move, type Step, wakeStep } from "../ledger/ledger.ts";
import { checkNoStandIns } from "../ledger/stand-ins.ts";
import { type Call, isStuck } from "../model/call.ts";
import { type ErrorCode, passingCodes, type Refusal, refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import { carriesRedaction } from "../results/redact.ts";
import { type Clearance, clearanceFor, cleared, isStale } from "../rules/approvals/clearance.ts";
import { pauseRefusal, type StoredPause } from "../rules/pauses.ts";
import { chargeRead, countCall } from "../rules/rate.ts";
import type { Release } from "../scheduling/semaphore.ts";
import { cancelledByCaller } from "../scheduling/slots.ts";
import type { Candidate } from "../tools/candidate.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";
import { keptTarget } from "../tools/target.ts";
import { holdStep, startStep } from "./attempt.ts";
import { launchOf } from "./dispatch.ts";
import { pausedStep, waitsOutPauses } from "./paused.ts";
import { type Finding, hasSucceeded, Precedents } from "./precedents.ts";
import type { Plan, Planner, Request } from "./request.ts";
import { restoredStep } from "./restored.ts";
import { storedSource } from "./resume.ts";
import type { PipelineServices } from "./services.ts";

const freshPrincipalMs = 50;

const faults: readonly ErrorCode[] = [...passingCodes, "INTERNAL"];

/** Plans a call that is new or queued: join, queue, refuse, hold or start. */
export class Admission implements Planner, Occasion {
  readonly phase = "admit";
  call: Call;
  readonly #services: PipelineServices;
  readonly #request: Request;
  readonly #precedents: Precedents;
  #candidate: Candidate | undefined;
  /** The call with the candidate's arguments, keys, resource and place. */
  #draft: Call;
  #finding: Finding | undefined;
  #pause: StoredPause | undefined;
  #unlockResource: Release | undefined;
  #releaseSlot: Release | undefined;
  /** When the principal was looked up. */
  #principalAt: number;

  constructor(services: PipelineServices, request: Request) {
    this.#services = services;
    this.#request = request;
    this.call = this.#draft = request.call;
    this.#principalAt = request.call.version === 0 ? request.call.createdAt : services.clock.now();
    this.#precedents = new Precedents(services, request.call, request.caller?.hints);
  }

  async plan(call: Call): Promise<Plan> {
    const { replaces } = this.#request;
    this.call = call;
    for (;;) {
      try {
        this.#finding = this.#pause = undefined;
        this.#candidate ??= await this.#request.candidate();
        await this.#lockResource(this.#candidate);
        return await this.#plan(this.#candidate);
      } catch (error) {
        const refusal = asRefusal(error);
        // "Already submitted" may be the work of an identical call that began after the claims were read.
        if (await this.#precedents.wasOvertaken()) continue;
        if (replaces) throw refusal;
        return this.#refuse(refusal);
      }
    }
  }

  committed(): void {
    this.#unlockResource?.();
  }

  release(): void {
    this.#unlockResource?.();
    this.#releaseSlot?.();
  }

  async standing(candidate: Candidate): Promise<Standing> {
    this.#candidate = candidate;
    this.#draft = this.#draftOf(candidate);
    const finding = candidate.tool.isChange
      ? await this.#precedents.find(this.#draft, this.call, candidate)
      : undefined;
    this.#finding = finding;
    if (finding?.kind !== "repeat") await this.#checkPauses(candidate);
    if (!finding) return { kind: "free", questions: [], notes: [] };
    if (finding.kind !== "repeat") await this.#checkNoStandIns(candidate);
    // A queued call has no result to give away, and its target may not exist yet.
    return finding.kind === "repeat" && finding.earlier.state === "checking" ? { kind: "queued" } : finding;
  }

  async target(candidate: Candidate): Promise<unknown> {
    this.#releaseSlot ??= await this.#services.slots.acquire(
      this.call,
      candidate.tool.definition.concurrency,
      this.#request.caller?.signal,
    );
    await this.#refreshPrincipal(candidate);
    const earlier = this.#finding?.kind === "repeat" ? this.#finding.earlier : undefined;
    return loadTarget(this.#services, candidate, earlier?.attempts.length ? earlier.target : undefined);
  }

  hasSucceeded(tool: string): Promise<boolean> {
    return hasSucceeded(this.#services, this.call.stream, tool);
  }

  async checkRate({ tool }: Candidate): Promise<void> {
    const { rateLimit } = tool.definition;
    if (rateLimit) await (tool.isChange ? countCall : chargeRead)(this.#services, this.call, rateLimit);
  }

  /** A right may have been revoked while the call waited for an earlier one in its response, a lock or a slot. */
  async #refreshPrincipal(candidate: Candidate): Promise<void> {
    const now = this.#services.clock.now();
    if (candidate.tool.builtIn || Math.abs(now - this.#principalAt) <= freshPrincipalMs) return;
    candidate.principal = (await storedSource(this.#services, this.call, candidate.tool).tool()).principal;
    this.#principalAt = now;
  }

  async #checkNoStandIns({ arguments: args }: Candidate): Promise<void> {
    const { log, replaces } = this.#request;
    log.begin("semantics");
    // An editor starts from the preview, where a secret argument is hidden.
    if (replaces && carriesRedaction(args, replaces[0].arguments)) {
      throw refuse("INVALID_ARGUMENT", say("edit_holds_hidden"));
    }
    await checkNoStandIns(this.#services.ledger.store, this.call.owner, args);
    log.begin();
  }

  #hidden(): string[] | undefined {
    const rules = this.#services.registry.of(this.#draft)?.definition.secrets;
    return rules === "keep" || !rules?.hide ? undefined : [...rules.hide];
  }

  async #plan(proposed: Candidate): Promise<Plan> {
    this.#draft = this.#draftOf(proposed);
    const restored = await restoredStep(this.#services, this.#draft, proposed.tool);
    if (restored) return { step: { ...restored, set: { ...this.#facts(), ...restored.set } } };
    const ruling = await checkCall(this.#services, this.#request.log, this, proposed);
    const finding = this.#finding;
    if (ruling.kind === "passed") return this.#admit(ruling);
    if (finding?.kind === "queued") return this.#queue(finding);
    return this.#join((finding as Finding & { kind: "repeat" }).earlier);
  }

  /** Refuses a new call that a pause stops. One that may wait goes on, and gets as far as being ready. */
  async #checkPauses({ tool }: Candidate): Promise<void> {
    this.#pause = await this.#services.pauses.stopping(this.#draft, tool);
    if (this.#pause && !waitsOutPauses(this.#draft)) throw pauseRefusal(this.#pause, this.#draft);
  }

  #draftOf({ arguments: args, inputJson, tool, businessKey, resource }: Candidate): Call {
    const { call } = this;
    const draft = { ...call, arguments: args, input: inputJson };
    if (!tool.isChange) return draft;
    const keys = [...(call.keys?.filter(isCallerKey) ?? []), ...(businessKey ? [businessKey] : [])];
    draft.keys = keys.length > 0 ? keys : undefined;
    draft.resource = resource?.claim;
    if (call.resource !== undefined && call.resource !== draft.resource) draft.place = undefined;
    return draft;
  }

  /** Proposals for one resource take turns in this process. They would be safe without, but would keep losing races. */
  async #lockResource(candidate: Candidate): Promise<void> {
    const { locks, limits } = this.#services;
    const { resource, tool } = candidate;
    if (this.#unlockResource || !resource || !tool.isChange) return;
    if (locks.queued(resource.claim) >= limits.queuedCalls) {
      throw refuse("UNAVAILABLE", say("too_many_waiting", { count: limits.queuedCalls }));
    }
    // Note what the requester has been given now, since an identical call may be answered during the wait.
    if (locks.isBusy(resource.claim)) await this.#precedents.look(this.#draftOf(candidate), this.call, candidate);
    this.#unlockResource = await locks.acquire(resource.claim, 1, this.#request.caller?.signal);
    if (!this.#unlockResource) throw cancelledByCaller();
  }

  /** The draft's facts, as a step sets them. */
  #facts(): Step["set"] {
    const { arguments: args, input, keys, resource, place, mayRepeat } = this.#draft;
    // An edit's replacement also answers for the original's proposal, so that repeating that cannot undo the edit.
    const intents = [...new Set([...(this.#draft.intents ?? []), ...(this.#request.replaces?.[0].intents ?? [])])];
    return {
      arguments: args,
      hidden: this.#hidden(),
      input,
      keys,
      resource,
      place,
      mayRepeat,
      intents: intents.length > 0 ? intents : undefined,
    };
  }

  #refuse(refusal: Refusal): Plan {
    const earlier = this.#finding?.kind === "repeat" ? this.#finding.earlier : undefined;
    const error = errorFor(this.#services, this.call.id, refusal);
    // A check that could not be made must not read as "nothing happened, try another way".
    if (earlier && faults.includes(refusal.code)) {
      if (isStuck(earlier)) return this.#join(earlier);
      const state = isOpen(earlier.state) ? "is under way" : `has already ${earlier.error ? "ended" : "succeeded"}`;
      error.message += ` An identical call ${state}.`;
    }
    if (earlier && !earlier.error) error.earlierMayStand = true;
    const { arguments: args, input } = this.#draft;
    const denial = this.#request.log.denial(refusal, error);
    const pause = waitsOutPauses(this.#draft) ? undefined : this.#pause?.id;
    return {
      step: {
        ...denial,
        details: { ...denial.details, pause },
        set: { arguments: args, hidden: this.#hidden(), input },
      },
    };
  }

  /** Its business key is left until it has been authorised. */
  #queue({ behind, doubts }: Finding & { kind: "queued" }): Plan {
    const { clock, leaseMs } = this.#services;
    const { id, owner, edit, version, follows } = this.#draft;
    // Queued, it would end the held call before it had passed any check.
    if (edit) throw refuse("CONFLICT", say("edit_blocked"), { retryable: true });
    const waitsFor = { tool: behind.tool, callId: behind.owner === owner ? behind.id : undefined };
    const step: Step = {
      to: {
        state: "checking",
        follows,
        waitsFor,
        doubts: this.call.doubts ?? (doubts.length > 0 ? doubts : undefined),
      },
      event: version === 0 ? "queued" : undefined,
      details: { ...this.#request.log.details(), callId: behind.id },
      set: {
        ...this.#facts(),
        provenance: this.#candidate?.provenance,
        dueAt: clock.now() + leaseMs,
        unreported: true,
      },
      writes: this.#precedents.claims(this.#draft, (name) => name !== this.#candidate?.businessKey),
      others: [[behind, wakeStep(behind, { kind: "call", id })], ...this.#precedents.writtenOffHolders()],
    };
    return { step };
  }

  #join(earlier: Call): Plan {
    const draft = this.#draft;
    // The held call would end with that one's outcome, which its approvers never saw.
    if (draft.edit) throw refuse("CONFLICT", say("edit_repeats"));
    const step: Step = {
      to: { state: "repeated", repeatOf: earlier.id },
      event: "repeated",
      details: { ...this.#request.log.details(), callId: earlier.id },
      set: { ...this.#facts(), unreported: isOpen(earlier.state) ? true : draft.unreported },
      writes: this.#precedents.claims(draft, (name) => isCallerKey(name) && this.#precedents.isFree(name)),
    };
    return { step };
  }

  async #admit(passed: Passed): Promise<Plan> {
    const [services, { log, caller }] = [this.#services, this.#request];
    const { candidate, target, terms } = passed;
    const { tool } = candidate;
    const clearance = await clearanceFor(services, this.#draft, passed);
    const waits = clearance.hold.asks.length > 0 || terms.notBefore !== undefined || this.#pause !== undefined;
    // A read that spends a budget or a grant is recorded before it is sent, as a change is.
    if (!tool.isChange && !waits && !clearance.grants && clearance.spendings.length === 0) {
      const read = await launchOf(services, this.#draft, candidate, target);
      await this.#checkPauses(candidate);
      if (!this.#pause) return { step: { set: this.#facts(), details: log.details() }, read };
    }
    if (!tool.isChange && waits) {
      // A read that waits is joined like a change, or each repeat of it would ask a person again.
      const finding = await this.#precedents.find(this.#draft, this.call, candidate);
      if (finding.kind === "repeat") return this.#join(finding.earlier);
    }
    const kept = keptTarget(tool, target);
    const plan = await this.#holdOrStart(passed, clearance);
    if (caller?.signal?.aborted) throw cancelledByCaller();
    const passes = plan.launch ? (this.#finding?.passes ?? []) : [];
    plan.step = {
      ...plan.step,
      set: { ...this.#facts(), target: kept, provenance: candidate.provenance, ...plan.step.set },
      writes: [...this.#precedents.claims(this.#draft), ...(plan.step.writes ?? [])],
      others: [...passes.map((other): Move => [other, {}]), ...this.#precedents.writtenOffHolders()],
    };
    return { ...plan, rateLimit: tool.isChange ? tool.definition.rateLimit : undefined };
  }

  async #holdOrStart(passed: Passed, clearance: Clearance): Promise<Plan> {
    const [services, draft, { log }] = [this.#services, this.#draft, this.#request];
    const { candidate, target, terms } = passed;
    const { notBefore } = terms;
    if (clearance.hold.asks.length > 0)
      return { step: await holdStep(services, draft, passed, clearance, log.details()) };
    const grants = clearance.grants?.ids;
    if (notBefore !== undefined) {
      const set = { dueAt: notBefore, grants, unreported: true } as const;
      return { step: { to: { state: "ready", notBefore }, event: "deferred", details: log.details(), set } };
    }
    log.begin();
    const launch = this.#pause ? undefined : await launchOf(services, draft, candidate, target);
    // The checks take time, so what depends on the time comes last.
    if (launch) await this.#checkPauses(candidate);
    if (this.#pause) {
      const step = pausedStep(services, draft, this.#pause, log.details());
      return { step: { ...step, set: { ...step.set, grants } } };
    }
    if (isStale(clearance, services.clock.now()))
      return this.#holdOrStart(passed, await clearanceFor(services, draft, passed));
    return { step: cleared(startStep(services, draft, candidate.tool, log.details()), clearance), launch };
  }
}
