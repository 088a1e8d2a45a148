import { difference, measure, measureNames } from "./measures.ts";
import type { CaseResult, Difference, EvalResult } from "./result.ts";

export interface Comparison {
  /** Over the cases that both results have. */
  differences: Difference[];
  /** Cases by name: those that passed every trial before and now do not, and the reverse. */
  broken: string[];
  mended: string[];
  added: string[];
  removed: string[];
  /** A case broke, or a share is worse beyond its confidence interval. */
  regressed: boolean;
}

export function compareResults(before: EvalResult, after: EvalResult): Comparison {
  const index = ({ cases }: EvalResult) => new Map(cases.map((each): [string, CaseResult] => [each.name, each]));
  const [old, now] = [index(before), index(after)];
  const common = [...now.keys()].filter((name) => old.has(name));
  if (common.length === 0) throw new Error("The two results have no case in common.");

  const k = Math.min(before.trials, after.trials);
  const measuresOf = (cases: typeof old) =>
    measure(
      common.map((name) => cases.get(name)?.trials ?? []),
      k,
    );
  const [oldMeasures, newMeasures] = [measuresOf(old), measuresOf(now)];
  const differences = measureNames.map((name) => difference(name, oldMeasures[name], newMeasures[name]));
  const broken = common.filter((name) => old.get(name)?.passed && !now.get(name)?.passed);
  return {
    differences,
    broken,
    mended: common.filter((name) => !old.get(name)?.passed && now.get(name)?.passed),
    added: [...now.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !now.has(name)),
    regressed: broken.length > 0 || differences.some(({ verdict }) => verdict === "worse"),
  };
}
