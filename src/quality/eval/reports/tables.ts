import { duration } from "../../trace/tree.ts";
import { couldNotRun, measureKinds, measureNames } from "../measures.ts";
import { type Difference, type EvalResult, type Interval, layers, type MeasureName } from "../result.ts";

/** A heading row, then the others. Every report shows the same cells. */
export type Table = string[][];

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function formatValue(name: MeasureName, value: number | null): string {
  if (value === null) return "no data";
  const { unit } = measureKinds[name];
  if (unit === "ms") return duration(value);
  if (unit === "number") return String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
  // Rounding must not turn "nearly all" into all, or "hardly any" into none.
  const percent = value > 0 && value < 1 ? Math.min(Math.max(100 * value, 0.1), 99.9) : 100 * value;
  return `${Number(percent.toFixed(1))}%`;
}

export function formatLimit(name: MeasureName, limit: number): string {
  return `${measureKinds[name].better === "higher" ? "≥" : "≤"} ${formatValue(name, limit)}`;
}

function signed(name: MeasureName, change: number): string {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + formatValue(name, Math.abs(change));
}

function range(interval: Interval | undefined, format: (end: number) => string): string {
  return interval?.map(format).join(" to ") ?? "";
}

export function heading({ suite, cases, trials, models }: EvalResult): string {
  return `${suite}: ${count(cases.length, "case")} × ${count(trials, "trial")}, model ${models.join(", ") || "none"}`;
}

export function notices({ models, warnings }: EvalResult): string[] {
  const scripted = "A scripted model tests the tools and the rules. It says nothing of how a real model would choose.";
  return models.some((name) => /^(recorded:)?scripted/.test(name)) ? [scripted, ...warnings] : warnings;
}

export function verdict({ passed, thresholds, cases }: EvalResult): string {
  const passing = `${cases.filter((each) => each.passed).length} of ${count(cases.length, "case")} passed`;
  if (passed) return `PASSED: every threshold is met, and ${passing}.`;
  const missed = thresholds.filter(({ met }) => !met).map(({ measure }) => measure);
  const broken = cases.flatMap(({ trials }) => trials.filter(couldNotRun)).length;
  const reasons = [
    missed.length > 0 && `missed the threshold for ${missed.join(", ")}`,
    broken > 0 && `${count(broken, "trial")} could not be run`,
    passing,
  ];
  return `FAILED: ${reasons.filter(Boolean).join("; ")}.`;
}

export function measureTable({ measures, thresholds, trials }: EvalResult): Table {
  const rows = measureNames.map((name) => {
    const { value, hits, samples, interval } = measures[name];
    const threshold = thresholds.find(({ measure }) => measure === name);
    return [
      name === "passK" ? `pass^${trials}` : measureKinds[name].label,
      formatValue(name, value),
      value === null ? "" : hits === undefined ? String(samples) : `${hits}/${samples}`,
      range(interval, (end) => formatValue(name, end)),
      threshold ? `${threshold.met ? "✓" : "✗"} ${formatLimit(name, threshold.limit)}` : "",
    ];
  });
  return [["Measure", "Value", "Samples", "95% interval", "Threshold"], ...rows];
}

export function caseTable({ cases }: EvalResult): Table {
  const cell = (scores: boolean[]): string => {
    const passed = scores.filter(Boolean).length;
    if (scores.length === 0) return "–";
    return passed === scores.length ? "✓" : scores.length === 1 ? "✗" : `✗ ${passed}/${scores.length}`;
  };
  const rows = cases.map(({ name, trials }) => [
    cell(trials.map(({ passed }) => passed)),
    ...layers.map((layer) => cell(trials.flatMap((trial) => trial.layers[layer] ?? []))),
    name,
  ]);
  return [["Passed", "Tool", "Arguments", "Policy", "Execution", "Task", "Case"], ...rows];
}

export function differenceTable(differences: readonly Difference[], beforeName: string, afterName: string): Table {
  const rows = differences.map(({ measure, before, after, change, interval, verdict = "" }) => [
    measureKinds[measure].label,
    ...[before, after].map(({ value, hits, samples }) =>
      hits === undefined ? formatValue(measure, value) : `${formatValue(measure, value)} (${hits}/${samples})`,
    ),
    change === null ? "" : signed(measure, change),
    range(interval, (end) => signed(measure, end)),
    verdict === "unclear" ? "" : verdict,
  ]);
  return [["Measure", beforeName, afterName, "Change", "95% interval", "Verdict"], ...rows];
}
