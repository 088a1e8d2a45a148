import type { Kernel } from "../core/kernel.ts";
import type { Outcome } from "../core/model/outcome.ts";
import type { Run, RunStep, RunSummary, RunWait } from "./api.ts";
import { callsOf, waitFor } from "./calls.ts";
import { type LogEntry, readLog } from "./log.ts";
import { isFinished, isoTime, type RunRecord } from "./record.ts";
import { Originals } from "./workflows/originals.ts";

export async function summarise(kernel: Kernel, record: RunRecord, isOperator: boolean): Promise<RunSummary> {
  const { body } = record;
  const { ending } = body;
  const { detail, ...error } = ending?.error ?? {};
  const waiting = record.state === "waiting" ? "waiting" : undefined;
  return {
    runId: record.id,
    kind: body.kind,
    name: body.name,
    status: record.state,
    reason: isFinished(record) ? ending?.reason : waiting,
    principal: body.identity.id,
    delegate: body.identity.delegate,
    client: body.identity.client,
    tenant: record.tenant || undefined,
    conversation: body.conversation,
    title: body.title,
    createdAt: isoTime(body.createdAt),
    finishedAt: record.closedAt === undefined ? undefined : isoTime(record.closedAt),
    waitingFor: await Promise.all(body.waitingFor.map((wait) => refresh(kernel, wait))),
    usage: { ...body.usage },
    error: ending?.error && ({ ...error, ...(isOperator && detail && { detail }) } as RunSummary["error"]),
    compensation: body.compensation,
    callId: body.callId,
  };
}

/** The call may have moved on since the run parked. */
async function refresh(kernel: Kernel, wait: RunWait): Promise<RunWait> {
  if (wait.type !== "approval" && wait.type !== "call" && wait.type !== "unknown") return wait;
  const outcome = await kernel.outcome(wait.callId);
  return outcome ? waitFor(outcome, wait.step) : wait;
}

/** Give `outcomes` if they are known, to save reading them. */
export async function describeRun(
  kernel: Kernel,
  record: RunRecord,
  isOperator: boolean,
  outcomes?: Outcome[],
): Promise<Run> {
  const { ending, text, kind } = record.body;
  const originals = await Originals.of(kernel, record);
  return {
    ...(await summarise(kernel, record, isOperator)),
    text: ending?.text ?? text ?? "",
    output: isFinished(record) ? ending?.output : undefined,
    ...(isFinished(record) && ending?.altered && { altered: ending.altered }),
    outcomes: (outcomes ?? (await outcomesOf(kernel, record))).map((outcome) => originals.outcome(outcome)),
    steps: kind === "workflow" ? await stepsOf(kernel, record) : [],
  };
}

async function outcomesOf(kernel: Kernel, record: RunRecord): Promise<Outcome[]> {
  // An edited call's outcome is already that of its replacement.
  const proposed = (await callsOf(kernel, record)).filter((call) => !call.edit && !call.undoes);
  const outcomes = await Promise.all(proposed.map(({ id }) => kernel.outcome(id)));
  return outcomes.filter((outcome) => outcome !== undefined);
}

async function stepsOf(kernel: Kernel, record: RunRecord): Promise<RunStep[]> {
  const steps = new Map<string, RunStep>();
  for (const entry of await readLog(kernel, record.body.log, { kinds: ["step", "parked", "done"] })) {
    applyToSteps(steps, entry);
  }
  return [...steps.values()];
}

/** Returns the step as this entry leaves it. */
export function applyToSteps(
  steps: Map<string, RunStep>,
  entry: LogEntry<"step" | "parked" | "done">,
): RunStep | undefined {
  const { name } = entry.body;
  const before = steps.get(name);
  let step: RunStep;
  if (entry.kind === "step") {
    step = { name, kind: entry.body.kind, status: "running", tool: entry.body.tool, startedAt: isoTime(entry.at) };
  } else if (!before) return undefined;
  else if (entry.kind === "parked") step = { ...before, status: "waiting", callId: entry.body.outcome?.callId };
  else {
    const { output, error, outcome } = entry.body;
    const failure = error?.code === "CANCELLED" ? "cancelled" : "failed";
    const end = { callId: outcome?.callId ?? before.callId, finishedAt: isoTime(entry.at), output, error };
    step = { ...before, status: error ? failure : "succeeded", ...end };
  }
  steps.set(name, step);
  return step;
}
