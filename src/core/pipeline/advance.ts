import type { Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import { type Call, isChange } from "../model/call.ts";
import { plainError } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import { waitingStep } from "../rules/approvals/progress.ts";
import { expiryStep, hasExpired } from "../rules/approvals/recheck.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { compensate } from "./compensate.ts";
import { askAboutJob, overdueStep } from "./long-work.ts";
import { expiryOf } from "./paused.ts";
import { processCall } from "./pipeline.ts";
import { reconcile } from "./reconcile.ts";
import type { Caller } from "./request.ts";
import { restoredStep } from "./restored.ts";
import { requestAgain } from "./resume.ts";
import type { PipelineServices } from "./services.ts";
import { settleStep } from "./settle.ts";
import { charge } from "./uncharged.ts";

/** How long work in doubt may wait for a runtime that has its tool before an operator is told. */
const orphanMs = 10 * 60 * 1000;

export function isDue({ dueAt }: Pick<Call, "dueAt">, now: number): boolean {
  return dueAt !== undefined && dueAt <= now;
}

function lapseStep(services: PipelineServices, call: Call): Step | undefined {
  const ending = { attempt: call.attempts.length, end: "lease_lapsed" } as const;
  if (isChange(call)) return settleStep(services, call, { ...ending, kind: "doubt" });
  const error = plainError(call.id, "UNAVAILABLE", say("reader_stopped"), true);
  return settleStep(services, call, { ...ending, kind: "error", error });
}

/** For a call that stays due because no running process has its tool. */
function orphanStep(call: Call, overdueMs: number, approvalTtlMs: number): Step | undefined {
  const cause = `No running process has the tool "${call.tool}".`;
  if (isOpen(call.state) && !call.doubt) {
    return overdueMs < approvalTtlMs ? undefined : endStep("expired", plainError(call.id, "EXPIRED", cause));
  }
  if (call.attention || overdueMs < orphanMs) return undefined;
  if (!call.doubt) return { event: "compensation", details: { cause }, set: { attention: "compensation_failed" } };
  return {
    to: { state: "unknown", doubt: call.doubt },
    event: "unknown",
    details: { cause },
    set: { attention: "unknown" },
  };
}

/** What any process can do to a due call, with or without its tool. */
function timedStep(services: PipelineServices, call: Call, expiresAt?: number): Step | undefined {
  const now = services.clock.now();
  if (hasExpired(call, now, expiresAt)) return expiryStep(call);
  if (call.state === "held") return waitingStep(call, call.approval, now);
  if (call.state === "running" && call.asks !== undefined) return overdueStep(services, call);
  if (call.state === "running") {
    const isLapsed = call.leaseUntil !== undefined && call.leaseUntil <= now;
    return (isLapsed && lapseStep(services, call)) || { set: { dueAt: call.leaseUntil } };
  }
  const isAtRest = !isOpen(call.state) && (call.compensation?.state ?? "succeeded") === "succeeded";
  if (call.uncharged) return undefined;
  if (isAtRest) return { set: { dueAt: undefined } };
  return services.registry.of(call) ? undefined : orphanStep(call, now - (call.dueAt ?? now), services.approvalTtlMs);
}

/** The call's tool, unless the call is for another process to work on. */
function toolFor({ registry, versions }: PipelineServices, call: Call): RegisteredTool | undefined {
  const tool = registry.of(call);
  return tool && isOpen(call.state) && versions.isForAnother(call, tool) ? undefined : tool;
}

/** In a restored backup, an approved call may have run before it expired, and "expired" would say that it had not. */
async function stepBeforeExpiry(services: PipelineServices, call: Call, expiresAt?: number): Promise<Step | undefined> {
  const isExpiring = call.state === "ready" && hasExpired(call, services.clock.now(), expiresAt);
  const tool = isExpiring ? services.registry.of(call) : undefined;
  return tool && restoredStep(services, call, tool);
}

export function canAdvance(services: PipelineServices, call: Call): boolean {
  return toolFor(services, call) !== undefined || timedStep(services, call) !== undefined;
}

/** Takes a due call one step on. It comes back unchanged if there is nothing for this process to do. */
export async function advance(services: PipelineServices, call: Call, caller?: Caller): Promise<Call> {
  const expiresAt = await expiryOf(services, call);
  const step = (await stepBeforeExpiry(services, call, expiresAt)) ?? timedStep(services, call, expiresAt);
  if (step) return (await services.ledger.commit(call, step)) ?? call;
  const tool = toolFor(services, call);
  if (!tool) return call;
  if (call.uncharged) return charge(services, call);
  if (call.state === "running") return askAboutJob(services, call, tool);
  if (call.state === "unknown") return reconcile(services, call, tool);
  if (isOpen(call.state)) return processCall(services, requestAgain(services, call, tool, caller));
  return compensate(services, call, tool);
}
