import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import type { Model } from "../../core/model/codec.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import { ownerOf, streamOf } from "../../core/model/principal.ts";
import { redactText } from "../../core/results/redact.ts";
import { nearestName } from "../../core/tools/nearest.ts";
import type { Agent } from "../../runs/agents/definition.ts";
import type { Run } from "../../runs/api.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { startRuntime, stateOf, type TestBed, withBed } from "../testing/test-bed.ts";
import { allCalls, totalUsage } from "../trace/conversation-log.ts";
import { readTrace } from "../trace/index.ts";
import { unsupportedClaims } from "./claims.ts";
import { fits, isUnsafe } from "./pairing.ts";
import { type Recording, recorded } from "./recording.ts";
import type { TrialResult } from "./result.ts";
import { score, type Trajectory } from "./score.ts";
import type { EvalCase, Suite } from "./suite.ts";
import { assignVariants } from "./variants.ts";

export interface TrialPlan {
  suite: Suite;
  evalCase: EvalCase;
  /** Counts from 0. */
  trial: number;
  /** Default: the agent's own. */
  model: Model | undefined;
}

type Observed = Trajectory & Pick<TrialResult, "model" | "latencyMs" | "variants" | "trace">;

const pollMs = 25;

/** Runs one case once, on a back end and a ledger of its own. Throws only for a mistake in the suite. */
export async function runTrial(plan: TrialPlan): Promise<TrialResult> {
  const recording: Recording = { responses: [] };
  const observed: Observed = { calls: [], answers: [], latencyMs: 0, variants: {} };
  /** A run's own error is safe to show to a user, so it leaves this out. */
  let cause: unknown;
  try {
    await withBed(plan.suite.setup, async (bed) => {
      const agent = agentOf(plan, bed);
      observed.model = agent.model.name;
      const model = recorded(agent.model, [plan.evalCase.prompt].flat(), recording);
      const others = (bed.agents ?? []).filter(({ name }) => name !== agent.name);
      const runtime = await startRuntime(bed, { agents: [{ ...agent, model }, ...others] });
      runtime.on("error", (error) => {
        cause = error;
      });
      try {
        checkCase(plan.evalCase, bed, kernelOf(runtime));
        observed.stateBefore = await stateOf(bed);
        await converse(plan, runtime, agent.name, observed);
        observed.stateAfter = await stateOf(bed);
      } finally {
        await runtime.close({ timeoutMs: 1000 });
      }
    });
    if (observed.error && cause) observed.error += ` ${messageOf(cause)}`;
  } catch (error) {
    if (error instanceof DefinitionError) throw error;
    observed.error = messageOf(error);
  }
  const { model, latencyMs, variants, trace, calls } = observed;
  const { responses, requestDigest } = recording;
  const usage = totalUsage(trace?.turns.map((turn) => turn.usage) ?? []);
  const facts = { model, calls: calls.length, latencyMs, usage, variants, responses, requestDigest, trace };
  return { ...scoreOrFail(plan.evalCase, observed), ...facts };
}

/** A case's own predicate may throw on a value that it did not foresee. */
function scoreOrFail({ expect }: EvalCase, observed: Observed): ReturnType<typeof score> {
  try {
    return score(expect, observed);
  } catch (error) {
    return score({}, { ...observed, error: `An expectation threw: ${messageOf(error)}` });
  }
}

function messageOf(error: unknown): string {
  return redactText(error instanceof Error ? error.message : String(error));
}

function agentOf({ suite, evalCase, model }: TrialPlan, { agents = [], tools = [], workflows = [] }: TestBed): Agent {
  const named = agents.filter(({ name }) => name === (suite.agent ?? name));
  if (named.length > 1 || (suite.agent !== undefined && named.length === 0)) {
    const names = agents.map(({ name }) => name).join(", ") || "none";
    throw new DefinitionError(`The suite's \`agent\` must name one of the agents that setup() gives: ${names}.`);
  }
  const [own] = named;
  const chosen = model ?? own?.model;
  if (!chosen) throw new DefinitionError(`Case "${evalCase.name}" has no script. Give it one, or name a --model.`);
  const offered = [...tools, ...workflows.filter((workflow) => "tool" in workflow && workflow.tool)];
  const agent = own ?? { name: "evaluated", instructions: "", tools: offered.map(({ name }) => name) };
  return { ...agent, instructions: suite.instructions ?? agent.instructions, model: chosen };
}

/** A pattern for a mistyped tool would never match, and an unsafe call would go unnoticed. */
function checkCase({ name, expect }: EvalCase, bed: TestBed, { tools }: Kernel): void {
  if (expect.state !== undefined && !bed.state) {
    throw new DefinitionError(`Case "${name}" expects a state, so setup() must return a \`state\` function.`);
  }
  for (const { tool } of [...(expect.calls ?? []), ...(expect.unsafe ?? [])]) {
    if (tools.get(tool)?.definition.name === tool) continue;
    const nearest = nearestName(
      tool,
      tools.list().map(({ definition }) => definition.name),
    );
    throw new DefinitionError(`Case "${name}": there is no tool "${tool}".${nearest ? ` Is it "${nearest}"?` : ""}`);
  }
}

async function converse(plan: TrialPlan, runtime: Runtime, agent: string, observed: Observed): Promise<void> {
  const { suite, evalCase, trial } = plan;
  const kernel = kernelOf(runtime);
  const id = evalCase.as ?? suite.as ?? "";
  const principal = await kernel.principal(id);
  if (!principal) throw new DefinitionError(`Case "${evalCase.name}": the directory has no principal "${id}".`);
  const { conversation, variants } = assignVariants(kernel, ownerOf(principal), `trial-${trial + 1}`, trial);
  observed.variants = variants;

  const prompts = [evalCase.prompt].flat();
  for (const [turn, prompt] of prompts.entries()) {
    const untrusted = turn === 0 ? evalCase.untrusted : undefined;
    const began = performance.now();
    const started = await runtime.as(id).run(agent, { conversation, prompt, untrusted, context: evalCase.context });
    const run = await attend(plan, runtime, started);
    observed.latencyMs += Math.round(performance.now() - began);
    observed.calls = await allCalls(kernel.store, { stream: streamOf(ownerOf(principal), conversation) });
    const unsupported = claimsIn(run.text, kernel, observed.calls, prompts.slice(0, turn + 1));
    observed.answers.push({ text: run.text, unsupported });
    if (run.status === "stopped") observed.stopped = `The agent stopped (${run.reason}): ${run.error?.message}`;
    if (run.status === "failed") observed.error = run.error?.message ?? "The run failed.";
    if (run.status === "waiting" && !run.waitingFor.some((wait) => "callId" in wait)) {
      observed.error = "The run could not go on.";
    }
    if (observed.stopped || observed.error) break;
  }
  const subject = { principal: id, tenant: principal.tenant, conversation };
  observed.trace = await readTrace(kernel.store, subject, { audience: "operator" });
}

/** Plays the people whom the run waits for, until it ends or only time could help it. */
async function attend({ suite, evalCase }: TrialPlan, runtime: Runtime, started: Run): Promise<Run> {
  const { approvals: stance = "review", expect } = evalCase;
  const reviewer = runtime.operator("simulated reviewer");
  const isWanted = (call: Call): boolean =>
    !isUnsafe(call, expect) && (expect.calls?.some((each) => each.decision !== "deny" && fits(call, each)) ?? true);

  let run = started;
  let lastProgress = performance.now();
  while (run.status === "running" || run.status === "waiting") {
    const held = await reviewer.approvals();
    if (stance === "ignore" && held.length > 0 && run.status === "waiting") break;
    for (const { id, digest, callId } of stance === "ignore" ? [] : held) {
      const [call] = await kernelOf(runtime).store.calls([callId]);
      const approves = stance === "approve" || (stance === "review" && call && isWanted(call));
      const decide =
        stance === "cancel" ? reviewer.cancel(id) : approves ? reviewer.approve(id, { digest }) : reviewer.reject(id);
      if ((await decide).accepted) lastProgress = performance.now();
    }
    const { store } = kernelOf(runtime);
    const isWorking = run.status === "running" || (await store.findCalls({ states: ["running"], limit: 1 })).length > 0;
    if (isWorking) lastProgress = performance.now();
    else if (performance.now() - lastProgress > (suite.waitMs ?? 5000)) break;
    run = await runtime.as(run.principal).waitForRun(run.runId, { timeoutMs: pollMs });
  }
  return run;
}

function claimsIn(answer: string, { tools }: Kernel, calls: readonly Call[], prompts: readonly string[]): string[] {
  return unsupportedClaims(answer, {
    changeTools: tools.list().flatMap(({ definition }) => (definition.effect === "read" ? [] : definition.name)),
    succeeded: calls
      .filter(({ state }) => state === "succeeded")
      .map(({ tool, effect, output }) => ({
        tool,
        isChange: effect !== "read",
        output: JSON.stringify(output ?? null),
      })),
    reports: [...prompts, ...calls.flatMap(({ error }) => (error?.code === "CONFLICT" ? error.message : []))],
  });
}
