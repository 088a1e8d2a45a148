import { afterStep, type Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import type { Accepted, Completion } from "../model/accepted.ts";
import { attemptsThatMayHaveLanded, type Call, type CallIn, isAwaitingCompletion, isInDoubt } from "../model/call.ts";
import { digestOf, nameOf } from "../model/digest.ts";
import { type ErrorCode, refuse } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { isOpen } from "../model/states.ts";
import type { StoredRecord, Write } from "../model/store.ts";
import type { Told } from "../model/text/reader.ts";
import { toJson } from "../results/normalise.ts";
import { errorFor } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { askTarget } from "./ask-target.ts";
import { doubtStep, nextLookAt } from "./doubt.ts";
import { lateSuccessStep } from "./late-success.ts";
import { resultOf, successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";

export const jobKind = "job";
/** How long a completion waits for a call to be accepted under its reference. */
export const earlyMs = 24 * 60 * 60 * 1000;
const mostSpent = 32;
/** Spent in place of the reports of an erased call, which are no longer known. */
const anyRefusal = "refusal";

/** A completion as plain data, so that it can be kept and compared. */
export type Report = { output: Json } | { refusal: Told & { code: ErrorCode } };

/** Where a reference's calls and its completion find each other, whichever comes first. */
export interface Job {
  calls: { id: string; tenant: string }[];
  /** Sealed reports that came before their call was recorded as accepted. With no tenant, any tenant's call takes it. */
  early: { tenant?: string; sealed: string; until: number }[];
}

export function reportOf(completion: Completion): Report {
  if ("output" in completion) return { output: toJson(completion.output ?? null) };
  const { code, message, phrase } = completion.refusal;
  return { refusal: { code, message, phrase } };
}

/** The record as it is stored, or at version 0 if it is not. */
export async function readJob(services: PipelineServices, tool: string, reference: string): Promise<StoredRecord<Job>> {
  const id = nameOf(tool, reference);
  const record = await services.ledger.store.record<Job>(jobKind, id);
  return record ?? { kind: jobKind, id, version: 0, body: { calls: [], early: [] } };
}

/** It falls due when an early report is to be dropped, and retention may take it once `closedAt` has passed. */
export function jobWrite(record: StoredRecord<Job>, body: Job, closedAt = 0): Write {
  const dueAt = body.early.length > 0 ? Math.min(...body.early.map(({ until }) => until)) : undefined;
  const times = { dueAt, closedAt: Math.max(record.closedAt ?? 0, dueAt ?? 0, closedAt) };
  return { type: "record", record: { ...record, ...times, version: record.version + 1, body } };
}

function refusalStep(
  services: PipelineServices,
  call: Call,
  { refusal }: Extract<Report, { refusal: unknown }>,
  noted: Step,
): Step {
  const error = errorFor(services, call.id, refuse(refusal.code, refusal));
  const isOnlyRequest =
    attemptsThatMayHaveLanded(call).length === 1 || services.registry.of(call)?.definition.idempotent;
  const attempts = call.attempts.map((each) => (each.end === "accepted" ? { ...each, end: "refused" as const } : each));
  const more = { details: { ...noted.details, error }, set: { ...noted.set, attempts } };
  // The refusal speaks for its own job. An earlier request whose reply was lost may have started another.
  return isOnlyRequest
    ? { ...endStep("failed", error, more.details), set: more.set }
    : doubtStep(services, call, more, error);
}

/** A webhook that is sent again must not fail a retry that is being paid, nor pass for its success. */
function spentStep(services: PipelineServices, call: Call, report: Report, by?: string): Step | undefined {
  const { accepted } = call;
  const set = accepted &&
    "refusal" in report &&
    !accepted.mayBeRefused && { accepted: { ...accepted, mayBeRefused: true as const } };
  if (call.state !== "running") return set ? { set } : undefined;
  const cause = "A completion repeats that of an earlier call under this reference, so it may speak of either.";
  return doubtStep(services, call, { details: { by, cause }, set: { ...set, attention: "unknown" } });
}

/** What a completion does to a call. Only the first counts; a later one that says otherwise goes to an operator. */
export async function completionStep(
  services: PipelineServices,
  call: Call,
  report: Report,
  by?: string,
): Promise<Step | undefined> {
  const { accepted } = call;
  const digest = digestOf(report);
  if (!accepted || call.erased || accepted.reports?.includes(digest)) return undefined;
  const isFirst = accepted.reports === undefined;
  if (accepted.spent?.some((spent) => spent === digest || (spent === anyRefusal && "refusal" in report)))
    return isFirst ? spentStep(services, call, report, by) : undefined;
  const noted: Step = {
    // A few are enough to know a webhook that is sent again.
    set: { accepted: { ...accepted, reports: [...(accepted.reports ?? []).slice(0, 7), digest] } },
    details: { by, answer: "output" in report ? "completed" : "refused" },
  };
  if (isFirst && "output" in report && call.state !== "succeeded") {
    const result = await resultOf(services, call, report.output);
    if (!isOpen(call.state)) return lateSuccessStep(services, call, result, noted);
    return successStep(services, call, result, { ...noted, event: "succeeded" });
  }
  if (isFirst && "refusal" in report && isOpen(call.state)) return refusalStep(services, call, report, noted);
  // A second result may be a second payment. A second refusal is no news.
  const agrees = "output" in report ? isFirst && call.state === "succeeded" : call.state === "failed";
  if (agrees) return noted;
  const attention = isOpen(call.state) ? "unknown" : "late_result";
  const cause = `A later completion says otherwise: it ${"output" in report ? "gives a result" : "is a refusal"}.`;
  return { event: "late_result", details: { ...noted.details, cause }, set: { ...noted.set, attention } };
}

/** A call that was written off may now take effect after all, which an operator must know before anyone tries again. */
function lateAcceptanceStep(call: Call, noted: Step): Step {
  if (call.state !== "failed") return noted;
  const details = { ...noted.details, cause: "The target accepted the call after it was written off." };
  return { event: "late_result", details, set: { ...noted.set, attention: "late_result" } };
}

/** The job with this call in it, a report that came for it early, and the digests of earlier calls' reports. */
async function joinJob(
  { clock, dataKey, ledger }: PipelineServices,
  record: StoredRecord<Job>,
  call: Call,
): Promise<{ body: Job; report?: Report; spent: string[] }> {
  const now = clock.now();
  const others = record.body.calls.filter(({ id }) => id !== call.id);
  const earlier = await ledger.store.calls(others.flatMap(({ id, tenant }) => (tenant === call.tenant ? id : [])));
  // A retry may have the reference of the call that it retries. That call has had its completion, and gets no more.
  const ended = earlier.filter((each) => !isOpen(each.state) && !isAwaitingCompletion(each));
  const keptPast = ended.length > 0 ? (call.attempts[0]?.startedAt ?? now) + earlyMs - 1 : 0;
  const early = record.body.early.find(
    ({ tenant = call.tenant, until }) => tenant === call.tenant && until > Math.max(now, keptPast),
  );
  const text = early && dataKey.unseal(early.sealed, record.id);
  const report: Report | undefined = text ? JSON.parse(text) : undefined;
  // The refused call was told of it too, but a result that came while this one was out is this one's.
  const own = report && "output" in report ? digestOf(report) : undefined;
  const spent = ended
    .flatMap(({ accepted }) => (accepted ? [...(accepted.spent ?? []), ...(accepted.reports ?? [])] : anyRefusal))
    .filter((digest) => digest !== own);
  const calls = [
    ...others.filter(({ id }) => ended.every((each) => each.id !== id)),
    { id: call.id, tenant: call.tenant },
  ];
  return { body: { calls, early: record.body.early.filter((each) => each !== early) }, report, spent };
}

/** Records that the target has taken the call on, and applies a completion that came first. `noted` ends the attempt. */
export async function acceptanceStep(
  services: PipelineServices,
  call: Call,
  job: Accepted,
  noted: Step,
): Promise<Step> {
  const now = services.clock.now();
  const record = await readJob(services, call.tool, job.reference);
  const { body, report, spent } = await joinJob(services, record, call);
  const accepted = {
    ...call.accepted,
    reference: job.reference,
    until: now + job.timeoutMs,
    ...(spent.length > 0 && { spent: spent.slice(-mostSpent) }),
  };
  const write = jobWrite(record, body, accepted.until);
  const waits: Step = isOpen(call.state)
    ? {
        to: { state: "running", asks: 0, unconfirmed: isInDoubt(call) || undefined },
        event: "accepted",
        details: noted.details,
        set: {
          ...noted.set,
          accepted,
          attention: undefined,
          unreported: true,
          dueAt: nextAskAt(services, call, accepted.until, 0),
        },
      }
    : lateAcceptanceStep(call, { ...noted, set: { ...noted.set, accepted } });
  const ends = report && (await completionStep(services, afterStep(call, waits), report));
  if (!ends) return { ...waits, writes: [write] };
  const set = { ...noted.set, accepted, ...ends.set };
  return { ...ends, details: { ...noted.details, ...ends.details }, set, writes: [write, ...(ends.writes ?? [])] };
}

function nextAskAt(services: PipelineServices, call: Call, until: number, asks: number): number {
  return services.registry.of(call)?.definition.reconcile ? Math.min(until, nextLookAt(services, asks + 1)) : until;
}

/** Past its time limit an accepted call is `unknown`, and for an operator. A completion still settles it. */
export function overdueStep(services: PipelineServices, call: CallIn<"running">): Step | undefined {
  if (services.clock.now() < (call.accepted?.until ?? 0)) return undefined;
  const cause = "The target accepted the call, and has not completed it in time.";
  return doubtStep(services, call, { details: { cause }, set: { attention: "unknown" } });
}

/** Asks `reconcile` about an accepted call. Only `applied` counts: a job that has not finished may read as absent. */
export async function askAboutJob(
  services: PipelineServices,
  due: CallIn<"running">,
  tool: RegisteredTool,
): Promise<Call> {
  const { ledger } = services;
  const asks = (due.asks ?? 0) + 1;
  // Of several processes, the one that moves the due time asks.
  const asked = await ledger.commit(due, {
    set: { asks, dueAt: nextAskAt(services, due, due.accepted?.until ?? 0, asks) },
  });
  if (!asked) return due;
  const answer = await askTarget(services, asked, tool);
  if (answer.status !== "applied") return asked;
  const more = { event: "reconciled", details: { answer: "applied" } } as const;
  return ledger.update(asked, (call) =>
    isOpen(call.state) ? successStep(services, call, answer.result, more) : undefined,
  );
}
