import { digestOf, nameOf } from "../../core/model/digest.ts";
import { DefinitionError, isRefusal } from "../../core/model/errors.ts";
import type { Awaitable } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Schema, Tool } from "../../core/model/tool.ts";
import { asUntrustedText, readAttachments } from "../../core/results/attachments.ts";
import { redact } from "../../core/results/redact.ts";
import { type Agent, defaultAgentLimits, defineAgent } from "../agents/definition.ts";
import { readHistory } from "../agents/entries.ts";
import { AgentLoop } from "../agents/loop.ts";
import { abortable, modelFailure } from "../ask.ts";
import { checkLimits } from "../definition-checks.ts";
import { askForValue, type Extraction, ExtractionError } from "../extract.ts";
import type { Lease } from "../lease.ts";
import { type LogBodies, type LogEntry, loggedError, type StepResult } from "../log.ts";
import { stageOpening } from "../opening.ts";
import { isoTime, stopped } from "../record.ts";
import { readUntrusted, storedAttachment } from "../request.ts";
import { storable } from "../values.ts";
import { attemptCall } from "./call-step.ts";
import type { StepOptions, Steps } from "./definition.ts";
import type { RunFiles } from "./files.ts";
import { type EventOptions, Mailbox } from "./mailbox.ts";
import type { Originals } from "./originals.ts";
import type { Replay, StepPlan, StepWait } from "./replay.ts";

export interface StepSetting {
  lease: Lease;
  replay: Replay;
  log: readonly LogEntry[];
  begun: LogBodies["begun"];
  principal: Principal;
  files: RunFiles;
  originals: Originals;
}

type AgentStep = Parameters<Steps["agent"]>[2];

/** What a workflow's code is given as `step`. A mistake in how it is called throws at once. */
export function createSteps(setting: StepSetting): Steps {
  const { lease, replay, log, originals } = setting;
  const shown = (name: string): string => originals.stepName(name);
  const mailbox = new Mailbox(lease, log);
  const steps: Record<keyof Steps, (...given: never[]) => Promise<unknown>> = {
    call: (name: string, tool: Tool | string, input: object, options: StepOptions = {}) =>
      replay.ask(callPlan(setting, shown(name), typeof tool === "string" ? tool : tool?.name, input, options)),
    parallel,
    extract: (name: string, extraction: Extraction<Schema> & StepOptions) =>
      replay.ask(extractPlan(setting, shown(name), extraction)),
    agent: (name: string, agent: Agent, task: AgentStep) => replay.ask(agentPlan(setting, shown(name), agent, task)),
    sleep: (name: string, time: { ms?: number; until?: Date | number }) =>
      replay.ask(sleepPlan(lease, shown(name), time)),
    event(name: string, options: EventOptions = {}) {
      checkTimeout(name, options);
      const digest = nameOf("event", options.event ?? name);
      return replay.ask({ name, kind: "event", digest, attempt: mailbox.receiver(name, options) });
    },
    value: (name: string, compute: () => Awaitable<unknown>) => replay.ask(valuePlan(lease, shown(name), compute)),
  };
  return steps as Steps;
}

function checkTimeout(name: string, { timeoutMs }: StepOptions): void {
  if (timeoutMs === undefined || (typeof timeoutMs === "number" && timeoutMs >= 0 && timeoutMs < 1e15)) return;
  throw new DefinitionError(`The step "${name}": timeoutMs must be a number of milliseconds.`);
}

function parallel(branches: readonly unknown[]): Promise<unknown[]> {
  const started = branches.map(async (branch) => (typeof branch === "function" ? branch() : branch));
  const all = Promise.allSettled(started).then(() => Promise.all(started));
  all.catch(() => {});
  return all;
}

function callPlan(
  { lease, begun, files, originals }: StepSetting,
  name: string,
  tool: string,
  input: object,
  options: StepOptions,
): StepPlan {
  const { kernel } = lease;
  checkTimeout(name, options);
  if (typeof tool !== "string") throw new DefinitionError(`The step "${name}" needs a tool, or a tool's name.`);
  const given = storable(`The input of the step "${name}"`, input, kernel.limits.argumentBytes) ?? {};
  const changes = kernel.tools.get(tool)?.definition.effect !== "read";
  // The pipeline gets a copy that still holds what JSON would hide, such as NaN, and can refuse it.
  const proposal = { name: tool, arguments: structuredClone(input) };
  return {
    name,
    kind: "call",
    digest: digestOf([tool, given]),
    changes,
    tool,
    arguments: redact(originals.hide(given), { rules: kernel.tools.get(tool)?.definition.secrets }),
    async attempt(startedAt) {
      const result = await attemptCall(lease, begun, {
        name,
        proposal,
        changes,
        deadline: deadlineOf(startedAt, options),
      });
      await files.load(result.outcome);
      return result;
    },
    restore: (output) => files.restore(output),
  };
}

function deadlineOf(startedAt: number, { timeoutMs }: StepOptions): number | undefined {
  return timeoutMs === undefined ? undefined : startedAt + timeoutMs;
}

/** Gives `work` a signal that aborts with `stopping` or at the deadline. Only the deadline makes a result. */
async function within(
  { kernel }: Lease,
  deadline: number,
  stopping: AbortSignal,
  work: (signal: AbortSignal) => Promise<StepResult>,
): Promise<StepResult> {
  const timer = new AbortController();
  const cancelTimer = kernel.clock.after(Math.max(0, deadline - kernel.clock.now()), () => timer.abort());
  const signal = AbortSignal.any([stopping, timer.signal]);
  try {
    return await abortable(work(signal), signal);
  } catch (cause) {
    if (stopping.aborted || !timer.signal.aborted) throw cause;
    return { error: { code: "TIMEOUT", ...say("step_out_of_time") } };
  } finally {
    cancelTimer();
  }
}

function extractPlan(
  { lease, originals }: StepSetting,
  name: string,
  extraction: Extraction<Schema> & StepOptions,
): StepPlan {
  const { kernel } = lease;
  checkTimeout(name, extraction);
  const told = { text: originals.hide(extraction.text), instructions: originals.hide(extraction.instructions) };
  const asking = { clock: kernel.clock, random: () => kernel.random(), spend: lease.spend.bind(lease) };
  const work = async (signal: AbortSignal): Promise<StepResult> => {
    try {
      const value = await askForValue({ ...extraction, ...told, signal }, asking);
      return { output: storable("The extracted value", value, kernel.limits.storedResultBytes) };
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof ExtractionError) return { error: { code: "INVALID_ARGUMENT", message: cause.message } };
      if (cause instanceof DefinitionError) return { error: { code: "INTERNAL", message: cause.message } };
      kernel.report(cause);
      const { code, message } = modelFailure(cause).error;
      return { error: { code, message } };
    }
  };
  const attempt: StepPlan["attempt"] = (startedAt, stopping) => {
    const deadline = deadlineOf(startedAt, extraction) ?? kernel.clock.now() + defaultAgentLimits.timeMs;
    return within(lease, deadline, stopping, work);
  };
  return { name, kind: "extract", digest: "extract", attempt };
}

function valuePlan(lease: Lease, name: string, compute: () => Awaitable<unknown>): StepPlan {
  const { kernel } = lease;
  const work = async (): Promise<StepResult> => {
    try {
      return { output: storable("The value", await compute(), kernel.limits.storedResultBytes) };
    } catch (cause) {
      if (isRefusal(cause)) return { error: loggedError(cause) };
      kernel.report(cause);
      return { error: { code: "INTERNAL", ...say("value_failed") } };
    }
  };
  const attempt: StepPlan["attempt"] = (_, stopping) =>
    within(lease, kernel.clock.now() + kernel.limits.guardMs, stopping, work);
  return { name, kind: "value", digest: "value", attempt };
}

function sleepPlan(
  { kernel }: Lease,
  name: string,
  { ms, until }: { ms?: number; until?: Date | number } = {},
): StepPlan {
  const moment = until === undefined ? undefined : new Date(until).getTime();
  const length = moment ?? ms;
  if (typeof length !== "number" || !(Math.abs(length) < 1e15)) {
    throw new DefinitionError(`The step "${name}" needs { ms: a number } or { until: a date }.`);
  }
  const attempt = async (startedAt: number): Promise<StepResult | StepWait> => {
    const wakeAt = moment ?? startedAt + length;
    return kernel.clock.now() >= wakeAt
      ? {}
      : { waitingFor: [{ type: "time", until: isoTime(wakeAt), step: name }], wakeAt };
  };
  return { name, kind: "sleep", digest: "sleep", attempt };
}

function agentPlan(
  { lease, principal, begun, originals }: StepSetting,
  name: string,
  agent: Agent,
  task: AgentStep,
): StepPlan {
  const { kernel } = lease;
  defineAgent(agent);
  if (typeof task?.prompt !== "string" || !task.prompt.trim())
    throw new DefinitionError(`The step "${name}" needs a prompt.`);
  checkTimeout(name, task);
  checkLimits(`The step "${name}"`, task.limits, Object.keys(defaultAgentLimits));
  const stream = `${lease.id}_${nameOf(name)}`;
  const files = readAttachments(task.attachments ?? [], kernel.limits.fileBytes);
  const { instructions } = agent;
  const told = typeof instructions === "string" ? { ...agent, instructions: originals.hide(instructions) } : agent;
  const documents = readUntrusted(task.untrusted ?? []).map(({ source, text }) => ({
    source: originals.hide(source),
    text: originals.hide(text),
  }));
  const request = {
    prompt: originals.hide(task.prompt).toWellFormed(),
    untrusted: [...documents, ...files.map(asUntrustedText)],
    attachments: files.length > 0 ? files.map(storedAttachment) : undefined,
  };

  const attempt = async (startedAt: number, stopping: AbortSignal): Promise<StepResult | StepWait> => {
    if (agent.roles && !agent.roles.some((role) => principal.roles?.includes(role))) {
      return { error: { code: "FORBIDDEN", ...say("may_not_run", { name: agent.name }) } };
    }
    // Format 1 left a workflow's texts out of the journal until its first call.
    if (!begun.opening && (begun.prompt || begun.untrusted)) stageOpening(lease, begun);
    await lease.commit();
    const history = await readHistory(lease, stream);
    const loop = new AgentLoop(lease, {
      agent: told,
      principal,
      stream,
      history,
      request,
      limits: task.limits,
      step: name,
    });
    const deadline = deadlineOf(startedAt, task);
    const leftMs = (deadline ?? Number.POSITIVE_INFINITY) - kernel.clock.now();
    const timeOut = (): void => loop.stop(stopped("time_limit", say("step_out_of_time")));
    if (leftMs <= 0) timeOut();
    const cancelTimer = kernel.clock.after(Math.max(0, leftMs), timeOut);
    const interrupt = (): void => loop.interrupt();
    stopping.addEventListener("abort", interrupt);
    try {
      stopping.throwIfAborted();
      const verdict = await loop.run();
      if ("waitingFor" in verdict) return { ...verdict, wakeAt: deadline };
      const { error } = verdict;
      return error ? { error: loggedError(error) } : { output: loop.seen.text };
    } finally {
      cancelTimer();
      stopping.removeEventListener("abort", interrupt);
    }
  };
  return { name, kind: "agent", digest: nameOf("agent", agent.name), changes: agent.tools !== undefined, attempt };
}
