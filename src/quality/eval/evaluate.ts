import type { Model } from "../../core/model/codec.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import { scriptedModel } from "../testing/scripted-model.ts";
import { couldNotRun, limitOf, measure, measureNames, meets, passK } from "./measures.ts";
import { playback } from "./recording.ts";
import type { CaseResult, EvalResult, TrialResult } from "./result.ts";
import type { EvalCase, Suite } from "./suite.ts";
import { runTrial, type TrialPlan } from "./trial.ts";
import { compareVariants } from "./variants.ts";

export interface EvalOptions {
  /** Answers every case, in place of its script. */
  // biome-ignore lint/suspicious/noExplicitAny: each codec has its own message type
  model?: Model<any>;
  /** An earlier result, whose model's responses are played again. */
  recorded?: EvalResult;
  /** These two override the suite's. */
  trials?: number;
  thresholds?: Suite["thresholds"];
  /** Only the cases whose name contains this. */
  filter?: string;
  /** Trials at once. Default 1; raise it only if each `setup()` gives a back end of its own. */
  concurrency?: number;
  onTrial?: (progress: { case: string; result: TrialResult; done: number; total: number }) => void;
}

/** Runs a suite through the real pipeline, and scores each trial from its ledger and its back end's state. */
export async function evaluate(given: Suite, options: EvalOptions = {}): Promise<EvalResult> {
  const { checkSuite } = await import("./check-suite.ts");
  const { recorded, filter = "", concurrency = 1 } = options;
  if (recorded && options.model) throw new DefinitionError("Give a model or a recording, not both.");
  if (!Number.isInteger(concurrency) || concurrency < 1) throw new DefinitionError("concurrency must be 1 or more.");
  const trials = options.trials ?? recorded?.trials ?? given?.trials ?? 1;
  const suite = checkSuite({ ...given, trials, thresholds: { ...given?.thresholds, ...options.thresholds } });
  const chosen = suite.cases.filter(({ name }) => name.includes(filter));
  if (chosen.length === 0) throw new DefinitionError(`No case has ${JSON.stringify(filter)} in its name.`);

  const startedAt = new Date().toISOString();
  const plans = chosen.flatMap((evalCase) =>
    Array.from({ length: trials }, (_, trial): TrialPlan => {
      const scripted = evalCase.script && scriptedModel(evalCase.script);
      const model = recorded ? playback(recordingOf(recorded, evalCase, trial)) : options.model;
      return { suite, evalCase, trial, model: model ?? scripted ?? suite.model };
    }),
  );
  const results = await runAll(plans, concurrency, options.onTrial);
  const cases = chosen.map(({ name }, index): CaseResult => {
    const own = results.slice(index * trials, (index + 1) * trials);
    return { name, passed: own.every(({ passed }) => passed), trials: own };
  });

  const byCase = cases.map((each) => each.trials);
  const measures = measure(byCase, trials);
  const limits = measureNames.some((name) => suite.thresholds?.[name] !== undefined)
    ? suite.thresholds
    : { passRate: 1 };
  const thresholds = measureNames.flatMap((name) => {
    const limit = limitOf(name, limits?.[name]);
    return limit === undefined ? [] : { measure: name, limit, met: meets(name, measures[name], limit) };
  });
  const { variants, warnings } = compareVariants(cases);
  return {
    format: "countersign-eval/1",
    suite: suite.name,
    startedAt,
    models: [...new Set(results.flatMap(({ model }) => model ?? []))],
    trials,
    passed: thresholds.every(({ met }) => met) && !results.some(couldNotRun),
    measures,
    passK: Array.from({ length: trials }, (_, index) => passK(byCase, index + 1).value ?? 0),
    thresholds,
    variants,
    warnings: [...warnings, ...(recorded ? staleness(recorded, cases) : [])],
    cases,
  };
}

async function runAll(
  plans: TrialPlan[],
  concurrency: number,
  onTrial: EvalOptions["onTrial"],
): Promise<TrialResult[]> {
  const results: TrialResult[] = [];
  const queue = [...plans.entries()];
  let done = 0;
  const work = async (): Promise<void> => {
    try {
      for (let next = queue.shift(); next; next = queue.shift()) {
        const [index, plan] = next;
        const result = await runTrial(plan);
        results[index] = result;
        onTrial?.({ case: plan.evalCase.name, result, done: ++done, total: plans.length });
      }
    } finally {
      queue.length = 0;
    }
  };
  // Every worker has closed its back end before a mistake in the suite is thrown.
  const ends = await Promise.allSettled(Array.from({ length: Math.min(concurrency, plans.length) }, work));
  for (const end of ends) if (end.status === "rejected") throw end.reason;
  return results;
}

function recordingOf(recorded: EvalResult, { name }: EvalCase, trial: number): TrialResult {
  const found = recorded.cases.find((each) => each.name === name)?.trials[trial];
  if (found) return found;
  throw new DefinitionError(`The recording has no trial ${trial + 1} of case "${name}". Record it again.`);
}

function staleness(recorded: EvalResult, cases: readonly CaseResult[]): string[] {
  const stale = cases.filter(({ name, trials }) => {
    const earlier = recorded.cases.find((each) => each.name === name)?.trials;
    return trials.some(({ requestDigest }, index) => requestDigest !== earlier?.[index]?.requestDigest);
  });
  if (stale.length === 0) return [];
  return [
    `The prompt, instructions or tool definitions of ${stale.length} of ${cases.length} cases have changed since ` +
      "the recording. A live model might now choose differently.",
  ];
}
