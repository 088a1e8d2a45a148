import { plainError } from "../access/views.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { isOpen } from "../model/states.ts";
import { expiryStep, hasExpired } from "../rules/approvals/recheck.ts";
import type { Services } from "../services.ts";
import { compensate } from "./compensate.ts";
import type { Caller } from "./origin.ts";
import { reconcile } from "./reconcile.ts";
import { resumeQueued, resumeReady } from "./resume.ts";
import { settleStep } from "./settle.ts";

/** How long work in doubt may wait for a runtime that has its tool before an operator is told. */
const orphanMs = 10 * 60 * 1000;

export function isDue(call: Call, now: number): boolean {
  return call.dueAt !== undefined && call.dueAt <= now;
}

function lapseStep(services: Services, call: Call): Step | undefined {
  const ending = { attempt: call.attempts.length, end: "lease_lapsed" } as const;
  if (call.effect !== "read") return settleStep(services, call, { ...ending, kind: "doubt" });
  const error = plainError(call.id, "UNAVAILABLE", "The process that ran this read stopped.", true);
  return settleStep(services, call, { ...ending, kind: "error", error });
}

/** For a call that stays due because no running process has its tool. */
function orphanStep({ approvalTtlMs }: Services, call: Call, overdueMs: number): Step | undefined {
  const cause = `No running process has the tool "${call.tool}".`;
  if (call.doubt || !isOpen(call.state)) {
    if (call.attention || overdueMs < orphanMs) return undefined;
    if (call.doubt) return { event: "unknown", details: { cause }, set: { state: "unknown", attention: "unknown" } };
    return { event: "compensation", details: { cause }, set: { attention: "compensation_failed" } };
  }
  const error = plainError(call.id, "EXPIRED", cause);
  return overdueMs < approvalTtlMs
    ? undefined
    : { event: "expired", details: { error }, set: { state: "expired", error } };
}

/** What any process can do to a due call, with or without its tool. */
function timedStep(services: Services, call: Call): Step | undefined {
  const now = services.clock.now();
  if (hasExpired(call, now)) return expiryStep(call);
  if (call.state === "held") return { set: { dueAt: call.approval?.expiresAt } };
  if (call.state === "running") {
    const isLapsed = call.leaseUntil !== undefined && call.leaseUntil <= now;
    return (isLapsed && lapseStep(services, call)) || { set: { dueAt: call.leaseUntil } };
  }
  if (!isOpen(call.state) && (call.compensation?.state ?? "succeeded") === "succeeded")
    return { set: { dueAt: undefined } };
  return services.registry.get(call.tool) ? undefined : orphanStep(services, call, now - (call.dueAt ?? now));
}

export function canAdvance(services: Services, call: Call): boolean {
  return services.registry.get(call.tool) !== undefined || timedStep(services, call) !== undefined;
}

/** Takes a due call one step on. It comes back unchanged if there is nothing to do, or another process was first. */
export async function advance(services: Services, call: Call, caller?: Caller): Promise<Call> {
  const step = timedStep(services, call);
  if (step) return (await services.ledger.commit([call, step])) ?? call;
  const tool = services.registry.get(call.tool);
  if (!tool) return call;
  if (call.state === "checking") return resumeQueued(services, call, tool, caller);
  if (call.state === "ready") return resumeReady(services, call, tool, caller);
  return call.state === "unknown" ? reconcile(services, call, tool) : compensate(services, call, tool);
}
