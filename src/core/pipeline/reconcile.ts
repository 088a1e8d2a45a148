import { findPrincipal } from "../access/identity.ts";
import { plainError } from "../access/views.ts";
import { restoreCandidate } from "../checks/candidate.ts";
import type { Step } from "../ledger/ledger.ts";
import type { Call, Doubt } from "../model/call.ts";
import type { CallError } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import { isOpen } from "../model/states.ts";
import type { PreparedResult } from "../results/prepare.ts";
import { describeCause } from "../results/redact.ts";
import type { Services } from "../services.ts";
import { asRefusal } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { contextOf, credentialsFor, invoke } from "./dispatch.ts";
import { nextLookAt, remembersKey } from "./doubt.ts";
import { reportedResultOf, secretsOf, successStep } from "./results.ts";

type Answer = { status: "applied"; result: PreparedResult } | { status: "absent" } | { status: "unsure"; why?: string };

const asksBeforeOperator = 6;
/** For this many asks, `absent` is not believed while this process still has the request open. */
const asksWhileInFlight = 4;
const defaultAttempts = 8;

async function ask(services: Services, call: Call, tool: RegisteredTool): Promise<Answer> {
  const { definition } = tool;
  const { reconcile } = definition;
  if (!reconcile) return { status: "unsure", why: "the tool has no reconcile" };
  try {
    // Asking changes nothing, so it goes on after the requester has left.
    const found = await findPrincipal(services, call.principal);
    const principal =
      found && (found.tenant ?? "") === call.tenant ? found : { id: call.principal, tenant: call.tenant || undefined };
    const candidate = await restoreCandidate(services, call, tool, principal);
    const credentials = await credentialsFor(services, call, candidate);
    const launch = { candidate, target: call.target, credentials };
    const dispatchedAt = call.attempts.at(-1)?.startedAt ?? call.createdAt;
    const reply = await invoke(services, call, definition, (signal) =>
      reconcile({ ...contextOf(call, launch, signal), dispatchedAt }),
    );
    if (reply.end !== "succeeded") {
      const cause = "cause" in reply ? reply.cause : "refusal" in reply ? reply.refusal : undefined;
      return {
        status: "unsure",
        why: cause === undefined ? "reconcile did not answer" : describeCause(cause, secretsOf(credentials)),
      };
    }
    const { status, output } = isRecord(reply.value) ? reply.value : ({} as Record<string, unknown>);
    if (status === "applied") return { status, result: await reportedResultOf(services, call, output, credentials) };
    if (status === "absent" || status === "unsure") return { status };
    return { status: "unsure", why: 'reconcile must return { status: "applied" | "absent" | "unsure" }' };
  } catch (error) {
    return { status: "unsure", why: describeCause(asRefusal(error)) };
  }
}

/** Why the call must not be sent again, if there is a reason. */
function reasonToStop(call: Call, doubt: Doubt, tool: RegisteredTool): CallError | undefined {
  if (doubt.refusal) return doubt.refusal;
  if (call.attempts.some(({ end }) => end === "aborted")) {
    return plainError(call.id, "CANCELLED", "The caller stopped the request, and it did not take effect.");
  }
  if (call.attempts.length < (tool.definition.retry?.attempts ?? defaultAttempts)) return undefined;
  return plainError(call.id, "UNAVAILABLE", `None of ${call.attempts.length} attempts took effect.`, true);
}

function unappliedStep(services: Services, call: Call, before: Doubt, tool: RegisteredTool, answer: Answer): Step {
  const now = services.clock.now();
  const lastAnswer = "why" in answer && answer.why ? `unsure: ${answer.why}` : answer.status;
  const doubt = { ...before, asks: before.asks + 1, lastAnswer };
  const details = { answer: lastAnswer, attempt: call.attempts.length };
  const error = reasonToStop(call, doubt, tool);
  if (error && answer.status === "absent")
    return { event: "reconciled", details: { ...details, error }, set: { state: "failed", error } };
  if (!error && (answer.status === "absent" || remembersKey(tool.definition, call, now))) {
    const resend = answer.status === "absent" ? "absent" : "idempotent";
    const set = { state: "ready", doubt: { ...doubt, resend }, dueAt: now, attention: undefined } as const;
    return { event: "reconciled", details: { ...details, reason: `sending again: ${resend}` }, set };
  }
  const canAsk = tool.definition.reconcile !== undefined;
  const attention = !canAsk || doubt.asks >= asksBeforeOperator ? "unknown" : call.attention;
  // An unchanged answer is not audited each time, or a call that stays unsure would grow without end.
  const isNews = lastAnswer !== before.lastAnswer || attention !== call.attention;
  const dueAt = canAsk ? nextLookAt(services, doubt.asks) : undefined;
  return { event: isNews ? "reconciled" : undefined, details, set: { doubt, attention, dueAt } };
}

/** Looks once at an unknown change: asks the target, then settles it, readies a resend or looks again later. */
export async function reconcile(services: Services, due: Call, tool: RegisteredTool): Promise<Call> {
  const { ledger, clock, leaseMs, inFlight } = services;
  // Of several processes, the one that moves the due time asks.
  const asked = await ledger.commit([due, { set: { dueAt: clock.now() + leaseMs } }]);
  if (!asked) return due;
  const isOpenHere =
    (asked.doubt?.asks ?? 0) < asksWhileInFlight && [...inFlight].some(({ callId }) => callId === due.id);
  let answer = await ask(services, asked, tool);
  if (answer.status === "absent" && isOpenHere)
    answer = { status: "unsure", why: "absent, but the request is still open" };
  return ledger.update(asked, (call) => {
    if (answer.status === "applied") {
      const more = { event: "reconciled", details: { answer: "applied" } } as const;
      return isOpen(call.state) ? successStep(services, call, answer.result, more) : undefined;
    }
    // The answer says nothing of an attempt that began after the question.
    const isSameDoubt = call.state === "unknown" && call.attempts.length === asked.attempts.length;
    return isSameDoubt && call.doubt ? unappliedStep(services, call, call.doubt, tool, answer) : undefined;
  });
}
