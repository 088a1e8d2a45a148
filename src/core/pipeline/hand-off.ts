import { type Step, wakeStep } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import type { Call, Waker } from "../model/call.ts";
import type { CallError } from "../model/errors.ts";
import { refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { redactText } from "../results/redact.ts";
import { errorFor } from "../tools/guard.ts";
import { doubtStep } from "./doubt.ts";
import { resultOf, successStep } from "./results.ts";
import type { PipelineServices } from "./services.ts";

/** An `error` says that no effect is left. `unknown` sends the call to an operator. */
export type HandOffEnd = { output: unknown } | { error: Pick<CallError, "code" | "message"> } | { unknown: string };

async function handOffStep(services: PipelineServices, call: Call, end: HandOffEnd): Promise<Step | undefined> {
  if (!isOpen(call.state)) return undefined;
  if ("output" in end)
    return successStep(services, call, await resultOf(services, call, end.output), { event: "succeeded" });
  if ("error" in end) {
    const error = errorFor(services, call.id, refuse(end.error.code, end.error.message));
    return endStep("failed", error);
  }
  if (call.attention === "unknown") return undefined;
  return doubtStep(services, call, {
    details: { cause: redactText(end.unknown) },
    set: { attention: "unknown", dueAt: undefined },
  });
}

export async function finishHandOff(services: PipelineServices, callId: string, end: HandOffEnd): Promise<void> {
  const call = await services.ledger.get(callId);
  if (call) await services.ledger.update(call, (current) => handOffStep(services, current, end));
}

export async function wakeWhenSettled({ ledger }: PipelineServices, callId: string, waker: Waker): Promise<boolean> {
  for (;;) {
    const call = await ledger.finalOf(callId);
    if (!call || !isOpen(call.state)) return false;
    const isRegistered = call.wakes?.some(({ kind, id }) => kind === waker.kind && id === waker.id);
    if (isRegistered || (await ledger.commit(call, wakeStep(call, waker)))) return true;
  }
}
