import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { isChange } from "../../core/model/call.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { isFinal } from "../../core/model/outcome.ts";
import { isOpen } from "../../core/model/states.ts";
import type { RecordWrite, StoredCall } from "../../core/model/store.ts";
import { say } from "../../core/model/text/phrase.ts";
import { awaitCalls, callsOf, withdraw } from "../calls.ts";
import type { Lease, Parking, Verdict } from "../lease.ts";
import { readLog } from "../log.ts";
import { type Ending, wakeRun } from "../record.ts";
import { resultOf } from "./call-step.ts";
import { RunFiles } from "./files.ts";
import { Originals } from "./originals.ts";
import { logBegun, logDone, logParked, responseOf } from "./step-log.ts";

/** An operator's answer wakes the run. This is in case it is given by a process that knows nothing of runs. */
const operatorPollMs = 60_000;

/**
 * Ends a workflow: withdraws what is held, waits for what has been sent and, unless it completed, takes back its
 * changes, last first. It works from the ledger alone, so it needs none of the workflow's code.
 */
export async function unwind(lease: Lease, ending: Ending): Promise<Verdict> {
  const { kernel } = lease;
  const compensates = ending.status !== "completed";
  if (!lease.body.ending) {
    lease.change({ ending, compensation: compensates ? "running" : undefined });
    await lease.commit();
  }
  const unsettled = await settleCalls(lease, ending);
  if (unsettled) return unsettled;
  const calls = await callsOf(kernel, lease.record);
  const originals = await Originals.of(kernel, lease.record);
  const stepNames = await closeSteps(lease, calls, originals);

  const left: string[] = [];
  for (const call of compensates ? changesAmong(calls) : []) {
    lease.throwIfInterrupted();
    const result = await compensate(lease, originals, call, `undo:${stepNames.get(call.response) ?? call.id}`);
    if (result === "stays") left.push(call.tool);
    else if (result !== "undone") return result;
  }
  if (compensates) lease.change({ compensation: left.length > 0 ? "partial" : "complete" });
  const { callId } = lease.body;
  if (callId !== undefined) {
    const files = await RunFiles.of(kernel, await readLog(kernel, lease.body.log));
    await kernel.finishHandOff(callId, handedBack(ending, left, files, originals));
  }
  return ending;
}

/** Nothing is compensated while any call may still take effect: a later step may rest on an earlier one. */
async function settleCalls(lease: Lease, ending: Ending): Promise<Parking | undefined> {
  const { kernel, record } = lease;
  for (;;) {
    const open = (await callsOf(kernel, record)).filter((call) => isOpen(call.state) && !call.undoes);
    if (open.length === 0) return undefined;
    await withdraw(kernel, record, open, ending.error?.message ?? "The workflow ended without it.");
    const outcomes = await Promise.all(open.map(({ id }) => kernel.outcome(id)));
    const unsettled = outcomes.filter((outcome): outcome is Outcome => outcome !== undefined && !isFinal(outcome));
    const waitingFor = await awaitCalls(lease, unsettled);
    if (waitingFor) return { waitingFor };
  }
}

/** Records how the unfinished steps ended. Returns the steps' names by their calls' `response`. */
async function closeSteps(lease: Lease, calls: readonly Call[], originals: Originals): Promise<Map<string, string>> {
  const { kernel } = lease;
  const log = await readLog(kernel, lease.body.log, { kinds: ["step", "done"] });
  const done = new Set(log.filter(({ kind }) => kind === "done").map(({ body }) => body.name));
  const names = new Map<string, string>();
  for (const { kind, body } of log) {
    if (kind !== "step" || body.kind === "undo") continue;
    const response = responseOf(body.name);
    names.set(response, body.name);
    if (done.has(body.name)) continue;
    const call = calls.find((each) => each.response === response);
    const outcome = call && (await kernel.outcome(call.id));
    const unfinished = { error: { code: "CANCELLED", ...say("workflow_ended") } } as const;
    logDone(
      lease,
      body.name,
      outcome && isFinal(outcome) ? originals.forLog(await resultOf(kernel, outcome)) : unfinished,
    );
  }
  return names;
}

/** The run's own changes, last first. A step that replayed someone's earlier call changed nothing. */
function changesAmong(calls: readonly StoredCall[]): Call[] {
  const changes = calls.filter(
    (call) => ["succeeded", "errored"].includes(call.state) && isChange(call) && !call.undoes,
  );
  return changes.sort((first, second) => (second.order.settled ?? 0) - (first.order.settled ?? 0));
}

async function compensate(
  lease: Lease,
  originals: Originals,
  known: Call,
  name: string,
): Promise<"undone" | "stays" | Parking> {
  const { kernel } = lease;
  const tool = kernel.tools.get(known.tool)?.definition;
  // Nobody knows what an errored change did, or one that was never sent from here, so there is nothing sure to take back.
  if (known.state === "errored" || known.appliedBy !== undefined || (!known.compensation && !tool?.undo))
    return "stays";
  logBegun(lease, { name, kind: "undo", digest: "undo", tool: known.tool });
  for (let call: Call = known; ; ) {
    const { compensation } = call;
    const asked = compensation && (await kernel.outcome(compensation.callId));
    // Asking again after a failure would retry it, which is for an operator to decide.
    const outcome = asked ?? (compensation && compensation.state !== "open" ? undefined : await kernel.undo(call.id));
    if (outcome?.status === "succeeded" || compensation?.state === "succeeded") {
      logDone(lease, name, outcome ? { ...originals.forLog(await resultOf(kernel, outcome)), error: undefined } : {});
      return "undone";
    }
    const waitingFor = outcome && !isFinal(outcome) ? await awaitCalls(lease, [outcome], name) : undefined;
    if (waitingFor) {
      logParked(lease, name, originals.outcome(outcome));
      return { waitingFor };
    }
    [call = known] = await kernel.store.calls([call.id]);
    if (outcome && !isFinal(outcome)) continue;
    if (call.compensation?.state === "failed" && !call.attention) {
      logDone(lease, name, { error: { code: "CANCELLED", ...say("undo_dismissed") } });
      return "stays";
    }
    logParked(lease, name, originals.outcome(outcome));
    const wait = { type: "operator", callId: call.id, tool: call.tool, step: name } as const;
    return { waitingFor: [wait], wakeAt: kernel.clock.now() + operatorPollMs };
  }
}

/** Wakes a run in the transaction in which an operator retries or dismisses its failed compensation. */
export function wakeAfterOperator(kernel: Kernel, call: Call, before: Call | undefined): RecordWrite[] {
  if (call.runId === undefined || before?.attention !== "compensation_failed") return [];
  const answered = call.attention !== before.attention || call.compensation?.callId !== before.compensation?.callId;
  return answered ? [wakeRun(call.runId, kernel.clock.now())] : [];
}

function handedBack(
  ending: Ending,
  left: readonly string[],
  files: RunFiles,
  originals: Originals,
): Parameters<Kernel["finishHandOff"]>[1] {
  const { output, altered, error } = ending;
  if (!error) return { output: files.restore(output), altered, original: originals.originalOf(ending) };
  if (left.length === 0) return { error: { code: error.code, message: error.message } };
  return { unknown: `The workflow did not finish (${error.message}), and these changes stay: ${left.join(", ")}.` };
}
