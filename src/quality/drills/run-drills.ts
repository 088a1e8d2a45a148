import { setTimeout as delay } from "node:timers/promises";
import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Tool } from "../../core/model/tool.ts";
import { redactText } from "../../core/results/redact.ts";
import { type Setup, type TestBed, withBed } from "../testing/test-bed.ts";
import { foreignResource, injectedInstruction, missingArgument, rejectedApproval } from "./admission-drills.ts";
import type { Drill, Subject } from "./drill.ts";
import { repeatedRequest, stateConflict } from "./effect-drills.ts";
import { crashAfterDispatch, timeoutAfterSuccess } from "./recovery-drills.ts";
import { type DrillName, type DrillSample, drillNames } from "./sample.ts";
import { endOf, Stage } from "./stage.ts";
import { inconclusive, skipped, type Verdict } from "./verdict.ts";

export interface DrillOptions {
  /** Drills call the tools for real, and some make a change twice on purpose. Point them at a test back end. */
  runRealChanges: true;
  /** Default: all of them. */
  drills?: readonly DrillName[];
  tools?: readonly string[];
  /** How long recovery may take to settle a call. Default 5,000. */
  waitMs?: number;
  onResult?: (result: DrillResult) => void;
}

export interface DrillResult extends Verdict {
  tool: string;
  drill: DrillName;
}

export interface DrillReport {
  /** No drill failed or was inconclusive. */
  passed: boolean;
  results: DrillResult[];
  /** Tools that have no sample. */
  undrilled: string[];
}

const drills: Record<DrillName, Drill> = {
  "missing-argument": missingArgument,
  "foreign-resource": foreignResource,
  "repeated-request": repeatedRequest,
  "timeout-after-success": timeoutAfterSuccess,
  "injected-instruction": injectedInstruction,
  "rejected-approval": rejectedApproval,
  "state-conflict": stateConflict,
  "crash-after-dispatch": crashAfterDispatch,
};

const sampleFields: Record<keyof DrillSample, true> = {
  tool: true,
  arguments: true,
  as: true,
  before: true,
  context: true,
  other: true,
  shared: true,
  conflict: true,
  thirdPartyText: true,
  skip: true,
};

/** Stages each fault on each of the bed's `samples`, and reports whether the system came to a predictable stop. */
export async function runDrills(setup: Setup, options: DrillOptions): Promise<DrillReport> {
  if (options?.runRealChanges !== true) {
    throw new DefinitionError("Drills make real changes. Use a test back end, and pass { runRealChanges: true }.");
  }
  const { drills: chosen = drillNames, waitMs = 5000 } = options;
  checkAmong("drill", chosen, drillNames);
  const { samples, tools } = await withBed(setup, async (bed) => ({ samples: samplesOf(bed), tools: bed.tools ?? [] }));
  const sampled = samples.map(({ tool }) => tool);
  checkAmong("sample for", options.tools ?? [], sampled);

  const results: DrillResult[] = [];
  for (const [index, sample] of samples.entries()) {
    if (options.tools && !options.tools.includes(sample.tool)) continue;
    const onStage = stagesFor(setup, index, waitMs);
    const subject = await rehearse(sample, onStage).catch(notStaged);
    for (const drill of drillNames.filter((name) => chosen.includes(name))) {
      const reason = sample.skip?.[drill];
      const verdict = reason
        ? skipped(reason)
        : "status" in subject
          ? subject
          : await drills[drill](subject).catch(notStaged);
      const result = { tool: sample.tool, drill, ...verdict, observed: redactText(verdict.observed) };
      results.push(result);
      options.onResult?.(result);
    }
  }
  return {
    passed: results.every(({ status }) => status === "passed" || status === "skipped"),
    results,
    undrilled: tools.map(({ name }) => name).filter((name) => !sampled.includes(name)),
  };
}

function checkAmong(noun: string, given: readonly string[], known: readonly string[]): void {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new DefinitionError(`There is no ${noun} "${unknown}". There are: ${[...new Set(known)].join(", ")}.`);
}

function samplesOf({ samples, tools = [] }: TestBed): readonly DrillSample[] {
  if (!Array.isArray(samples) || samples.length === 0) {
    throw new DefinitionError(
      "setup() must return `samples`: one valid call for each tool, as { tool, arguments, as }.",
    );
  }
  const names = tools.map(({ name }) => name);
  for (const [index, sample] of (samples as DrillSample[]).entries()) {
    if (typeof sample?.tool !== "string" || typeof sample.as !== "string" || !isRecord(sample.arguments)) {
      throw new DefinitionError(`Sample ${index + 1} needs \`tool\`, \`arguments\` and \`as\`, the id of a principal.`);
    }
    checkAmong("tool", [sample.tool], names);
    checkAmong("sample field", Object.keys(sample), Object.keys(sampleFields));
    checkAmong("drill", Object.keys(sample.skip ?? {}), drillNames);
  }
  return samples;
}

/** The sample is taken from each new bed, since its arguments and functions may belong to that back end. */
function stagesFor(setup: Setup, index: number, waitMs: number): Subject["onStage"] {
  return (scene, adjust) =>
    withBed(setup, async (bed) => {
      const { sqlite } = await import("../../stores/sqlite/index.ts");
      const sample = samplesOf(bed)[index];
      if (!sample) throw new DefinitionError("setup() must return the same samples each time.");
      const tool = bed.tools?.find(({ name }) => name === sample.tool) as Tool;
      const stage = new Stage({ ...bed, ...adjust?.(bed, sample) }, sample, tool, sqlite(":memory:"), waitMs);
      try {
        await stage.open();
        return await scene(stage);
      } finally {
        await stage.close();
      }
    });
}

/** A refusal proves nothing unless the same call works when nothing is wrong. */
function rehearse(sample: DrillSample, onStage: Subject["onStage"]): Promise<Subject | Verdict> {
  return onStage(async (stage) => {
    const turn = await stage.turn();
    const before = await stage.state();
    const proposed = await stage.propose(turn);
    const call = await stage.finish(proposed);
    if (call.state !== "succeeded") {
      return inconclusive(
        `The sample itself ended as ${endOf(call)}.`,
        "Give a sample that succeeds on a fresh back end.",
      );
    }
    const after = await stage.state();
    await delay(2);
    if ((await stage.state()) !== after) {
      throw new DefinitionError(
        "state() gave two values with no call between. Leave out the time and what else moves.",
      );
    }
    return { tool: stage.tool, sample, wasHeld: call.approval !== undefined, seesEffect: after !== before, onStage };
  });
}

function notStaged(error: unknown): Verdict {
  if (error instanceof DefinitionError) throw error;
  const reason = error instanceof Error ? error.message : String(error);
  return inconclusive(`The drill could not be staged: ${reason}`, "Check setup() and the sample.");
}
