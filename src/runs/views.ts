import type { Kernel } from "../core/kernel.ts";
import type { Outcome } from "../core/model/outcome.ts";
import { redactText } from "../core/results/redact.ts";
import { shownTo, type VisibleRun } from "./access.ts";
import { lastWords } from "./agents/entries.ts";
import type { Run, RunStep, RunSummary, RunWait } from "./api.ts";
import { callsOf, waitFor } from "./calls.ts";
import type { Seen } from "./lease.ts";
import { type LogEntry, readLog } from "./log.ts";
import { isFinished, isoTime, type RunRecord } from "./record.ts";
import { Originals } from "./workflows/originals.ts";

export function standingOf(
  record: RunRecord,
  isOperator: boolean,
): Pick<RunSummary, "kind" | "name" | "status" | "reason" | "error" | "compensation"> {
  const { kind, name, ending, compensation } = record.body;
  const { detail, ...error } = ending?.error ?? {};
  const waiting = record.state === "waiting" ? "waiting" : undefined;
  return {
    kind,
    name,
    status: record.state,
    reason: isFinished(record) ? ending?.reason : waiting,
    error: ending?.error && ({ ...error, ...(isOperator && detail && { detail }) } as RunSummary["error"]),
    compensation,
  };
}

export async function summarise(kernel: Kernel, record: RunRecord, isOperator: boolean): Promise<RunSummary> {
  const { body } = record;
  return {
    runId: record.id,
    ...standingOf(record, isOperator),
    principal: body.identity.id,
    delegate: body.identity.delegate,
    client: body.identity.client,
    tenant: record.tenant || undefined,
    conversation: body.conversation,
    // Format 1 stored it as it was typed.
    title: body.title && redactText(body.title),
    createdAt: isoTime(body.createdAt),
    finishedAt: record.closedAt === undefined ? undefined : isoTime(record.closedAt),
    waitingFor: await Promise.all(body.waitingFor.map((wait) => refresh(kernel, wait))),
    usage: { ...body.usage },
    callId: body.callId,
  };
}

/** The call may have moved on since the run parked. */
async function refresh(kernel: Kernel, wait: RunWait): Promise<RunWait> {
  if (wait.type !== "approval" && wait.type !== "call" && wait.type !== "unknown") return wait;
  const outcome = await kernel.outcome(wait.callId);
  return outcome ? waitFor(outcome, wait.step) : wait;
}

/** Give `seen` if it is known, to save reading it. */
export async function describeRun(kernel: Kernel, visible: VisibleRun, seen?: Seen): Promise<Run> {
  const { record, isOperator } = visible;
  const { ending, kind } = record.body;
  const originals = await Originals.of(kernel, record);
  return {
    ...(await summarise(kernel, record, isOperator)),
    text: shownTo(visible, seen?.text ?? (kind === "agent" ? await lastWords(kernel, record) : "")),
    output: isFinished(record) ? shownTo(visible, ending?.output) : undefined,
    ...(isFinished(record) && ending?.altered && { altered: ending.altered }),
    outcomes: (seen?.outcomes ?? (await outcomesOf(kernel, record))).map((outcome) => originals.outcome(outcome)),
    steps: kind === "workflow" ? await stepsOf(kernel, visible) : [],
  };
}

async function outcomesOf(kernel: Kernel, record: RunRecord): Promise<Outcome[]> {
  // An edited call's outcome is already that of its replacement.
  const proposed = (await callsOf(kernel, record)).filter((call) => !call.edit && !call.undoes);
  const outcomes = await Promise.all(proposed.map(({ id }) => kernel.outcome(id)));
  return outcomes.filter((outcome) => outcome !== undefined);
}

async function stepsOf(kernel: Kernel, visible: VisibleRun): Promise<RunStep[]> {
  const steps = new Map<string, RunStep>();
  for (const entry of await readLog(kernel, visible.record.body.log, { kinds: ["step", "parked", "done"] })) {
    applyToSteps(steps, entry, visible);
  }
  return [...steps.values()];
}

/** Returns the step as this entry leaves it. */
export function applyToSteps(
  steps: Map<string, RunStep>,
  entry: LogEntry<"step" | "parked" | "done">,
  visible: VisibleRun,
): RunStep | undefined {
  const { name } = entry.body;
  const before = steps.get(name);
  let step: RunStep;
  if (entry.kind === "step") {
    step = { name, kind: entry.body.kind, status: "running", tool: entry.body.tool, startedAt: isoTime(entry.at) };
  } else if (!before) return undefined;
  else if (entry.kind === "parked") step = { ...before, status: "waiting", callId: entry.body.outcome?.callId };
  else {
    const { error, outcome } = entry.body;
    const output = shownTo(visible, entry.body.output);
    const failure = error?.code === "CANCELLED" ? "cancelled" : "failed";
    const end = { callId: outcome?.callId ?? before.callId, finishedAt: isoTime(entry.at), output, error };
    step = { ...before, status: error ? failure : "succeeded", ...end };
  }
  steps.set(name, step);
  return step;
}
