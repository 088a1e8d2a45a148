import { type Step, wakeStep } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import type { Call, Waker } from "../model/call.ts";
import type { CallError } from "../model/errors.ts";
import { refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { summarise } from "../results/alterations.ts";
import { toJson } from "../results/normalise.ts";
import type { PreparedResult } from "../results/prepare.ts";
import { redactText } from "../results/redact.ts";
import { compareStandIns } from "../results/stand-ins.ts";
import { errorFor } from "../tools/guard.ts";
import { doubtStep } from "./doubt.ts";
import { resultOf, successStep, withoutLiterals } from "./results.ts";
import type { PipelineServices } from "./services.ts";

/** A run gives `altered` and `original` where it has itself hidden something in the output. */
type HandedOutput = { output: unknown } & Pick<PreparedResult, "altered" | "original">;

/** An `error` says that no effect is left. `unknown` sends the call to an operator. */
export type HandOffEnd = HandedOutput | { error: Pick<CallError, "code" | "message"> } | { unknown: string };

async function handedResultOf(services: PipelineServices, call: Call, end: HandedOutput): Promise<PreparedResult> {
  const result = withoutLiterals(await resultOf(services, call, end.output));
  if (!end.altered || !end.original || result.withheld) return result;
  const { output, removed } = end.original;
  const given = [...compareStandIns(output, toJson(end.output)).given, ...(result.standIns?.given ?? [])];
  return {
    ...result,
    altered: summarise([...end.altered, ...(result.altered ?? [])]),
    original: { output, removed: [...removed, ...(result.original?.removed ?? [])] },
    standIns: { given, literal: [] },
  };
}

async function handOffStep(services: PipelineServices, call: Call, end: HandOffEnd): Promise<Step | undefined> {
  if (!isOpen(call.state)) return undefined;
  if ("output" in end)
    return successStep(services, call, await handedResultOf(services, call, end), { event: "succeeded" });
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
